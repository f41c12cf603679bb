//! Checks the mathematics in reasoning traces.
