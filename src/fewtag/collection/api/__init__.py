"""The methods of `Collection`, by job. Each class builds on those whose steps come before."""
