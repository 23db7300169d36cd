"""Permutation symmetry: finding the group, and the smaller SDP that it allows."""
