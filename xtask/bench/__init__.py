"""Times nearopt beside its peers. `cargo xtask bench` starts it; docs/benchmarks.md gives the method."""
