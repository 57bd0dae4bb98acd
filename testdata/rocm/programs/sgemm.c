// Multiplies two matrices with rocBLAS, which takes the kernel from Tensile's files.
#include "probe.h"

enum { AS_IT_IS = 111, SIZE = 64 };

int rocblas_create_handle(void **handle);
int rocblas_sgemm(void *handle, int transpose_a, int transpose_b, int m, int n, int k, const float *alpha,
                  const float *a, int stride_a, const float *b, int stride_b, const float *beta, float *c,
                  int stride_c);

void work(char *memory) {
    void *handle;
    const float alpha = 2, beta = 0;
    float *a = (float *)memory, *c = a + SIZE * SIZE;
    MUST(rocblas_create_handle(&handle));
    MUST(rocblas_sgemm(handle, AS_IT_IS, AS_IT_IS, SIZE, SIZE, SIZE, &alpha, a, SIZE, a, SIZE, &beta, c, SIZE));
}
