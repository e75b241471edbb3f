"""Camtrap DP 1.0 packages. A later export keeps what a person has edited in one."""
