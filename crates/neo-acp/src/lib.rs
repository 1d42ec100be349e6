//! Neo's front end for editors, over the Agent Client Protocol.
