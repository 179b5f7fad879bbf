/* A checked product through the C interface, on a GPU or else on the simulator. */

#include <stdio.h>
#include <stdlib.h>

#include <ptxgen.h>

enum { M = 48, N = 40, K = 64 };

static void check(ptxgen_status status) {
  if (status == PTXGEN_OK) return;
  fprintf(stderr, "%s: %s\n", ptxgen_status_name(status), ptxgen_last_error());
  exit(1);
}

int main(void) {
  static float a[M][K], b[N][K], d[M][N];
  for (int k = 0; k < K; ++k) {
    for (int m = 0; m < M; ++m) a[m][k] = (float)((m + k) % 7 - 3);
    for (int n = 0; n < N; ++n) b[n][k] = (float)(n * k % 5 - 2);
  }

  int32_t gpus = 0;
  ptxgen_device* device = NULL;
  check(ptxgen_device_count(&gpus));
  check(gpus != 0 ? ptxgen_device_cuda(0, &device) : ptxgen_device_simulator(NULL, 0, &device));

  const ptxgen_gemm_problem problem = {
      .size = sizeof problem, .m = M, .n = N, .k = K, .dtype = "f32"};
  ptxgen_gemm* gemm = NULL;
  ptxgen_workspace* workspace = NULL;
  ptxgen_buffer* buffer = NULL;
  check(ptxgen_gemm_create(device, &problem, NULL, &gemm));
  check(ptxgen_workspace_create(device, NULL, ptxgen_gemm_workspace_bytes(gemm), &workspace));
  check(ptxgen_buffer_create(device, sizeof a + sizeof b + sizeof d, &buffer));

  char* memory = ptxgen_buffer_data(buffer);
  const ptxgen_gemm_args args = {.size = sizeof args,
                                 .a = memory,
                                 .b = memory + sizeof a,
                                 .d = memory + sizeof a + sizeof b,
                                 .workspace = workspace};
  check(ptxgen_upload(device, memory, a, sizeof a, NULL));
  check(ptxgen_upload(device, memory + sizeof a, b, sizeof b, NULL));
  check(ptxgen_gemm_launch(gemm, &args));
  check(ptxgen_download(device, d, args.d, sizeof d, NULL));

  int wrong = 0;
  for (int i = 0; i < M * N; ++i) {
    float sum = 0;
    for (int k = 0; k < K; ++k) sum += a[i / N][k] * b[i % N][k];
    wrong += d[i / N][i % N] != sum;
  }
  printf("ptxgen %s: %d of %d elements are wrong\n", ptxgen_version(), wrong, M * N);

  ptxgen_buffer_destroy(buffer);
  ptxgen_workspace_destroy(workspace);
  ptxgen_gemm_destroy(gemm);
  ptxgen_device_destroy(device);
  return wrong != 0;
}
