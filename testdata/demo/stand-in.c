/* The body of every program and library in the demo image. The build script names the function. */
int FUNCTION(void) { return 0; }
