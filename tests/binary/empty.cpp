// The build links the whole library to this, in order to measure it.
int main() {}
