// One translation unit, and so one bundle. The compiler's command line defines LAUNCH and KERNEL.
struct dim3 {
    unsigned x, y, z;
};

extern "C" int hipLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               unsigned long shared_memory, struct ihipStream_t *stream);

extern "C" __attribute__((global)) void KERNEL(char *memory) { *memory = 1; }

extern "C" int LAUNCH(char *memory) {
    void *arguments[] = {&memory};
    return hipLaunchKernel((const void *)KERNEL, {1, 1, 1}, {1, 1, 1}, arguments, 0, nullptr);
}
