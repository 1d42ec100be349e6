//! Driving a program through a pseudo-terminal.
