int solve(void) { return 0; }
