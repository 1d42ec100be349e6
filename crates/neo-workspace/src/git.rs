//! Running git safely.
