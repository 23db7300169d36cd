"""Low-rank factorisation for programs that fix the diagonal of each block and leave the other entries free."""
