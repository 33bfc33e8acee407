// Plain C++, beside a file with kernels.
int run();

int main() { return run(); }
