#include <gsl/gsl_sf_bessel.h>
#include <stdio.h>

int main(void) {
    printf("J0(5) = %.4f\n", gsl_sf_bessel_J0(5.0));
    return 0;
}
