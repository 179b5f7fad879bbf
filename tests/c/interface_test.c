/* The C interface, from C. Its products run on a GPU if there is one. */

#include <math.h>
#include <stdio.h>
#include <string.h>

#include <ptxgen.h>

static int failures = 0;

static void expect(int holds, const char* what, int line) {
  if (holds) return;
  ++failures;
  fprintf(stderr, "line %d: %s; the last error is: %s\n", line, what, ptxgen_last_error());
}

#define CHECK(condition) expect((condition), #condition, __LINE__)
#define CHECK_OK(call) CHECK((call) == PTXGEN_OK)
#define CHECK_FAILS(call, status, words) \
  CHECK((call) == (status) && strstr(ptxgen_last_error(), words) != NULL)

static ptxgen_device* device = NULL;
static char* next_free = NULL;

static void* on_device(const void* from, size_t bytes) {
  void* place = next_free;
  next_free += (bytes + 255) / 256 * 256;
  if (from != NULL) CHECK_OK(ptxgen_upload(device, place, from, bytes, NULL));
  return place;
}

static uint16_t to_bf16(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return (uint16_t)(bits >> 16);
}

static void test_gemm(void) {
  /* Two products share B. Of the three rows that are prepared, they use two. */
  const float a[2][2][4] = {{{1, 2, 3, 4}, {0, 1, 0, 1}}, {{-1, -1, -1, -1}, {2, 0, 0, 0}}};
  const float b[4][2] = {{1, 0}, {1, 1}, {1, 2}, {1, 3}};
  const float c[8] = {1, 1, 1, 1, 2, 2, 2, 2};
  const float bias[2] = {0, 100};
  const float expected[8] = {23, 143, 7, 111, 0, 94, 10, 106};
  const int64_t m = 2, strides[4] = {8, 0, 4, 4};
  const double alpha = 2;

  const ptxgen_gemm_problem problem = {.size = sizeof problem,
                                       .m = 3,
                                       .n = 2,
                                       .k = 4,
                                       .batch = 2,
                                       .dtype = "f32",
                                       .transb = "n",
                                       .epilogue = "bias,relu"};
  const ptxgen_options options = {.size = sizeof options, .min_m = 1};
  ptxgen_gemm* gemm = NULL;
  ptxgen_workspace* workspace = NULL;
  CHECK_OK(ptxgen_gemm_create(device, &problem, &options, &gemm));
  CHECK_OK(ptxgen_workspace_create(device, NULL, ptxgen_gemm_workspace_bytes(gemm), &workspace));
  ptxgen_gemm_args args = {.size = sizeof args,
                           .m = &m,
                           .alpha = &alpha,
                           .beta = 3,
                           .strides = strides,
                           .workspace = workspace};
  args.a = on_device(a, sizeof a);
  args.b = on_device(b, sizeof b);
  args.c = on_device(c, sizeof c);
  args.d = on_device(NULL, sizeof c);
  args.inputs[0] = on_device(bias, sizeof bias);
  float d[8] = {0};
  CHECK_OK(ptxgen_gemm_launch(gemm, &args));
  CHECK_OK(ptxgen_download(device, d, args.d, sizeof d, NULL));
  for (int i = 0; i < 8; ++i) CHECK(d[i] == expected[i]);

  ptxgen_gemm_problem plain = problem;
  CHECK_FAILS(ptxgen_gemm_run(device, &plain, &args), PTXGEN_INVALID_ARGUMENT, "epilogue");
  plain.epilogue = NULL;
  args.inputs[0] = NULL;
  args.workspace = NULL;
  CHECK_OK(ptxgen_gemm_run(device, &plain, &args));
  CHECK_OK(ptxgen_download(device, d, args.d, sizeof d, NULL));
  CHECK(d[0] == 23 && d[1] == 43 && d[5] == -6);

  args.lda = 3;
  CHECK_FAILS(ptxgen_gemm_launch(gemm, &args), PTXGEN_INVALID_ARGUMENT, "lda is 3");
  CHECK_FAILS(ptxgen_gemm_launch(NULL, &args), PTXGEN_INVALID_ARGUMENT, "gemm is null");
  ptxgen_workspace_destroy(workspace);
  ptxgen_gemm_destroy(gemm);
}

static void test_decode(const char* activations) {
  enum { N = 8, K = 32 };
  uint8_t codes[N][K / 2];
  float scales[N], bias[N];
  uint16_t x[K], y[N];
  for (int row = 0; row < N; ++row) {
    memset(codes[row], 0x80 + row, sizeof codes[row]);
    scales[row] = 0.5F;
    bias[row] = (float)row;
  }
  for (int k = 0; k < K; ++k) x[k] = to_bf16(k == 0 ? 7 : 0);
  const ptxgen_layer layer = {.size = sizeof layer,
                              .n = N,
                              .k = K,
                              .group = 32,
                              .codes = codes[0],
                              .scales = scales,
                              .bias = bias};
  ptxgen_weights* weights = NULL;
  ptxgen_decode* decode = NULL;
  CHECK_OK(ptxgen_weights_create(device, &layer, activations, &weights));
  CHECK_OK(ptxgen_decode_create(weights, 1, NULL, NULL, &decode));
  CHECK(ptxgen_decode_workspace_bytes(decode) == 0);

  ptxgen_decode_args args = {.size = sizeof args};
  args.x = on_device(x, sizeof x);
  args.y = on_device(NULL, sizeof y);
  if (activations != NULL) {
    void* q = on_device(NULL, K);
    float* token_scale = on_device(NULL, sizeof(float));
    CHECK_OK(ptxgen_quantize(device, "bf16", 1, K, args.x, q, token_scale, NULL));
    args.x = q;
    args.token_scales = token_scale;
  }
  CHECK_OK(ptxgen_decode_launch(decode, weights, &args));
  CHECK_OK(ptxgen_download(device, y, args.y, sizeof y, NULL));
  for (int row = 0; row < N; ++row) CHECK(y[row] == to_bf16(3.5F * (float)(row - 8) + (float)row));
  ptxgen_decode_destroy(decode);

  const ptxgen_options fused = {.size = sizeof fused, .epilogue = "relu,residual"};
  uint16_t summed[N];
  CHECK_OK(ptxgen_decode_create(weights, 1, NULL, &fused, &decode));
  args.inputs[0] = on_device(y, sizeof y);
  CHECK_OK(ptxgen_decode_launch(decode, weights, &args));
  CHECK_OK(ptxgen_download(device, summed, args.y, sizeof summed, NULL));
  CHECK(summed[0] == y[0] && summed[7] == to_bf16(7));
  ptxgen_decode_destroy(decode);

  /* The one-call form takes 16-bit tokens, whatever the weights were made for. */
  const int64_t m = 1;
  const ptxgen_decode_call call = {.size = sizeof call, .activations = "bf16"};
  ptxgen_decode_args once = {.size = sizeof once};
  uint16_t again[N];
  once.x = on_device(x, sizeof x);
  once.y = on_device(NULL, sizeof y);
  CHECK_FAILS(ptxgen_decode_run(weights, NULL, &once), PTXGEN_INVALID_ARGUMENT, "m is missing");
  once.m = &m;
  CHECK_OK(ptxgen_decode_run(weights, &call, &once));
  CHECK_OK(ptxgen_release_workspaces(device));
  CHECK_OK(ptxgen_download(device, again, once.y, sizeof again, NULL));
  CHECK(memcmp(again, y, sizeof y) == 0);
  ptxgen_weights_destroy(weights);
}

static void test_nvfp4(void) {
  /* Three rows of one group each. The first code of a row is 6, and the others are 0. */
  const uint8_t codes[3][8] = {{7}, {7}, {7}};
  const float scales[] = {448, 1.5F, -2};
  const float global_scales[] = {0.25F, 3, 1};
  const uint16_t x[16] = {to_bf16(1)};
  uint16_t y[3];
  const ptxgen_layer layer = {.size = sizeof layer,
                              .type = "nvfp4",
                              .n = 3,
                              .k = 16,
                              .codes = codes[0],
                              .scales = scales,
                              .global_scales = global_scales};
  const int64_t m = 1;
  const ptxgen_decode_args args = {
      .size = sizeof args, .x = on_device(x, sizeof x), .y = on_device(NULL, sizeof y), .m = &m};
  ptxgen_weights* weights = NULL;
  CHECK_FAILS(ptxgen_weights_create(device, &layer, "e4m3", &weights), PTXGEN_UNSUPPORTED, "nvfp4");
  CHECK_OK(ptxgen_weights_create(device, &layer, NULL, &weights));
  CHECK_OK(ptxgen_decode_run(weights, NULL, &args));
  CHECK_OK(ptxgen_download(device, y, args.y, sizeof y, NULL));
  CHECK(y[0] == to_bf16(672) && y[1] == to_bf16(27) && y[2] == to_bf16(-12));
  ptxgen_weights_destroy(weights);
}

static void test_checkpoint(void) {
  ptxgen_checkpoint* checkpoint = NULL;
  ptxgen_weights* weights = NULL;
  CHECK(ptxgen_checkpoint_open("nowhere", &checkpoint) != PTXGEN_OK && checkpoint == NULL);
  CHECK_OK(ptxgen_checkpoint_open("tests/data/layers/awq", &checkpoint));
  CHECK(ptxgen_checkpoint_layer(checkpoint, 1) == NULL);
  CHECK_OK(ptxgen_weights_load(device, checkpoint, ptxgen_checkpoint_layer(checkpoint, 0), "f16",
                               &weights));
  CHECK(ptxgen_weights_n(weights) == 32 && ptxgen_weights_k(weights) == 64);
  ptxgen_weights_destroy(weights);
  CHECK_FAILS(ptxgen_weights_load(device, checkpoint, "other", NULL, &weights),
              PTXGEN_INVALID_ARGUMENT, "other");
  CHECK(ptxgen_checkpoint_warning(checkpoint, 0) == NULL);
  ptxgen_checkpoint_destroy(checkpoint);

  CHECK_OK(ptxgen_checkpoint_open("tests/data/rotated", &checkpoint));
  CHECK(strstr(ptxgen_checkpoint_warning(checkpoint, 0), "does not know twist") != NULL);
  CHECK_FAILS(ptxgen_weights_load(device, checkpoint, "layer", NULL, &weights), PTXGEN_UNSUPPORTED,
              "rotation");
  ptxgen_checkpoint_destroy(checkpoint);
}

static void test_fp8_checkpoint(void) {
  ptxgen_checkpoint* checkpoint = NULL;
  ptxgen_scaled_layer* layer = NULL;
  CHECK_OK(ptxgen_checkpoint_open("tests/data/block_fp8", &checkpoint));
  CHECK(ptxgen_checkpoint_layer(checkpoint, 0) == NULL);
  CHECK(ptxgen_checkpoint_warning(checkpoint, 0) == NULL);
  CHECK(ptxgen_checkpoint_scaled_layer(checkpoint, 1) == NULL);
  CHECK_FAILS(ptxgen_checkpoint_read_scaled(checkpoint, "down", &layer), PTXGEN_INVALID_ARGUMENT,
              "down");
  CHECK_OK(ptxgen_checkpoint_read_scaled(checkpoint, ptxgen_checkpoint_scaled_layer(checkpoint, 0),
                                         &layer));
  ptxgen_checkpoint_destroy(checkpoint);
  if (layer == NULL) return;
  CHECK(strcmp(layer->dtype, "e4m3") == 0 && strcmp(layer->scales, "block") == 0);
  CHECK(layer->n == 2 && layer->k == 130 && ((const uint8_t*)layer->weights)[259] == 0x40);
  CHECK(layer->weight_scale_count == 2 && layer->weight_scales[1] == 3 && layer->bias == NULL);
  ptxgen_scaled_layer_destroy(layer);
}

static int has_and_destroy(ptxgen_blob* blob, const char* words) {
  const int has = strstr(ptxgen_blob_data(blob), words) != NULL;
  ptxgen_blob_destroy(blob);
  return has;
}

static void test_emit_and_compile(void) {
  const ptxgen_decode_problem layer = {
      .size = sizeof layer, .m = 8, .n = 64, .k = 256, .type = "mxfp4"};
  const ptxgen_options ampere = {.size = sizeof ampere, .arch = "sm_80"};
  ptxgen_blob* blob = NULL;
  ptxgen_blob* cubin = NULL;
  CHECK_OK(ptxgen_emit_decode(&layer, &ampere, &blob));
  CHECK(has_and_destroy(blob, "mma.sync"));
  CHECK_OK(ptxgen_emit_burn("lcg", NULL, &blob));
  const ptxgen_source ptx = {.size = sizeof ptx, .text = ptxgen_blob_data(blob), .language = "ptx"};
  CHECK_OK(ptxgen_compile(&ptx, "sm_90a", &cubin));
  CHECK(has_and_destroy(blob, ".entry") && has_and_destroy(cubin, "ELF"));

  const char* defines[] = {"WIDTH=8", NULL};
  const char* const headers[] = {"most.h", "constexpr int kMost = 8;", NULL};
  const ptxgen_source cuda = {
      .size = sizeof cuda,
      .defines = defines,
      .headers = headers,
      .text = "#include \"most.h\"\nstatic_assert(WIDTH <= kMost, \"too wide\");"};
  CHECK_OK(ptxgen_compile(&cuda, "sm_80", &cubin));
  CHECK(ptxgen_blob_size(cubin) > 64 && has_and_destroy(cubin, "ELF"));
  defines[0] = "WIDTH=9";
  CHECK_FAILS(ptxgen_compile(&cuda, "sm_80", &cubin), PTXGEN_COMPILE_FAILED, "too wide");
}

static void test_structs_of_other_releases(void) {
  struct {
    ptxgen_gemm_problem known;
    int64_t later;
  } newer = {.known = {.size = sizeof newer, .m = 512, .n = 512, .k = 512, .dtype = "int3"}};
  ptxgen_blob* blob = NULL;
  CHECK_FAILS(ptxgen_emit_gemm(&newer.known, NULL, &blob), PTXGEN_INVALID_ARGUMENT, "int3");
  newer.known.dtype = "f16";
  CHECK_OK(ptxgen_emit_gemm(&newer.known, NULL, &blob));
  CHECK(has_and_destroy(blob, "gemm_f16"));
  newer.later = 1;
  CHECK_FAILS(ptxgen_emit_gemm(&newer.known, NULL, &blob), PTXGEN_UNSUPPORTED, "sets a field");
  newer.known.size = offsetof(ptxgen_gemm_problem, dtype);
  CHECK_OK(ptxgen_emit_gemm(&newer.known, NULL, &blob));
  CHECK(has_and_destroy(blob, "gemm_bf16"));
  newer.known.size = 0;
  CHECK_FAILS(ptxgen_emit_gemm(&newer.known, NULL, &blob), PTXGEN_INVALID_ARGUMENT,
              "problem.size is 0");
  CHECK_FAILS(ptxgen_emit_burn("lcg", NULL, NULL), PTXGEN_INVALID_ARGUMENT, "is null");
  CHECK(strcmp(ptxgen_status_name(PTXGEN_COMPILE_FAILED), "compile_failed") == 0);
}

static int stop_at_once(void* calls) { return ++*(int*)calls; }

static void test_burn(void) {
  ptxgen_device* small = NULL;
  ptxgen_burn_report* report = NULL;
  ptxgen_burn_options options = {
      .size = sizeof options, .seconds = 0.1, .buffer_bytes = 1 << 16, .profiles = "lcg"};
  ptxgen_burn_gpu gpu = {.size = sizeof gpu};
  ptxgen_burn_fault fault = {.size = sizeof fault};
  CHECK_OK(ptxgen_device_simulator(NULL, 4, &small));
  CHECK_OK(ptxgen_burn(&small, 1, &options, &report));
  CHECK_OK(ptxgen_burn_report_gpu(report, 0, &gpu));
  CHECK(gpu.verdict == PTXGEN_BURN_OK && gpu.launches > 0 && gpu.error == NULL && isnan(gpu.watts));
  CHECK_FAILS(ptxgen_burn_report_fault(report, 0, 0, &fault), PTXGEN_INVALID_ARGUMENT, "has 0");
  ptxgen_burn_report_destroy(report);

  options.inject_fault = 1;
  CHECK_OK(ptxgen_burn(&small, 1, &options, &report));
  CHECK(ptxgen_burn_report_verdict(report) == PTXGEN_BURN_FAULT);
  CHECK_OK(ptxgen_burn_report_fault(report, 0, 0, &fault));
  CHECK(fault.sm == 2 && fault.bits == 1 && fault.profile != NULL &&
        strcmp(fault.profile, "lcg") == 0);
  ptxgen_burn_report_destroy(report);

  int calls = 0;
  options = (ptxgen_burn_options){.size = sizeof options,
                                  .seconds = 15,
                                  .buffer_bytes = 1 << 16,
                                  .profiles = "lcg",
                                  .should_stop = stop_at_once,
                                  .context = &calls};
  CHECK_OK(ptxgen_burn(&small, 1, &options, &report));
  CHECK(ptxgen_burn_report_verdict(report) == PTXGEN_BURN_INTERRUPTED && calls != 0);
  ptxgen_burn_report_destroy(report);
  ptxgen_device_destroy(small);
}

static void test_experts(void) {
  /* Expert e's matrix is e + 1 times the identity. */
  uint16_t x[3][8], w[2][8][8] = {{{0}}}, y[3][8];
  for (int i = 0; i < 8; ++i) {
    x[0][i] = x[1][i] = x[2][i] = to_bf16((float)(i - 2));
    w[0][i][i] = to_bf16(1);
    w[1][i][i] = to_bf16(2);
  }
  const int32_t offsets[2] = {1, 3}, ids[3][2] = {{0, 1}, {1, 2}, {0, 0}};
  const float shares[3][2] = {{1, 0.5F}, {1, 1}, {2, 3}};

  const ptxgen_grouped_problem problem = {
      .size = sizeof problem, .m = 3, .n = 8, .k = 8, .groups = 2};
  const ptxgen_grouped_args args = {.size = sizeof args,
                                    .x = on_device(x, sizeof x),
                                    .w = on_device(w, sizeof w),
                                    .y = on_device(NULL, sizeof y),
                                    .offsets = on_device(offsets, sizeof offsets)};
  ptxgen_grouped* grouped = NULL;
  CHECK_OK(ptxgen_grouped_create(device, &problem, NULL, &grouped));
  CHECK(ptxgen_grouped_workspace_bytes(grouped) == 0);
  CHECK_OK(ptxgen_grouped_launch(grouped, &args));
  CHECK_OK(ptxgen_download(device, y, args.y, sizeof y, NULL));
  CHECK(y[0][7] == to_bf16(5) && y[2][0] == to_bf16(-4));
  ptxgen_grouped_destroy(grouped);

  const int32_t indices[3] = {0, 1, 0};
  ptxgen_grouped_problem gathering = problem;
  gathering.gathers = 1;
  ptxgen_grouped_args gathered = args;
  gathered.indices = on_device(indices, sizeof indices);
  gathered.x_rows = 1;
  CHECK_OK(ptxgen_grouped_create(device, &gathering, NULL, &grouped));
  CHECK_OK(ptxgen_grouped_launch(grouped, &gathered));
  CHECK_OK(ptxgen_download(device, y, args.y, sizeof y, NULL));
  CHECK(y[1][7] == 0 && y[2][0] == to_bf16(-4));
  ptxgen_grouped_destroy(grouped);

  const ptxgen_experts_problem layer = {.size = sizeof layer,
                                        .tokens = 3,
                                        .top_k = 2,
                                        .experts = 2,
                                        .hidden = 8,
                                        .inner = 8,
                                        .activation = "relu"};
  ptxgen_experts* experts = NULL;
  ptxgen_workspace* workspace = NULL;
  CHECK_OK(ptxgen_experts_create(device, &layer, NULL, &experts));
  CHECK_OK(
      ptxgen_workspace_create(device, NULL, ptxgen_experts_workspace_bytes(experts), &workspace));
  const ptxgen_experts_args routed = {.size = sizeof routed,
                                      .x = args.x,
                                      .ids = on_device(ids, sizeof ids),
                                      .router_weights = on_device(shares, sizeof shares),
                                      .y = args.y,
                                      .gate_up = args.w,
                                      .down = args.w,
                                      .workspace = workspace};
  CHECK_OK(ptxgen_experts_launch(experts, &routed));
  CHECK_OK(ptxgen_download(device, y, args.y, sizeof y, NULL));
  CHECK(y[0][7] == to_bf16(15) && y[1][7] == to_bf16(20) && y[2][7] == to_bf16(25) && y[1][0] == 0);
  ptxgen_workspace_destroy(workspace);
  ptxgen_experts_destroy(experts);
}

int main(void) {
  int32_t gpus = 0;
  ptxgen_buffer* buffer = NULL;
  CHECK_OK(ptxgen_device_count(&gpus));
  if (gpus == 0) CHECK(ptxgen_device_cuda(0, &device) == PTXGEN_UNAVAILABLE);
  CHECK_OK(gpus == 0 ? ptxgen_device_simulator(NULL, 0, &device) : ptxgen_device_current(&device));
  CHECK_OK(ptxgen_buffer_create(device, 1 << 16, &buffer));
  next_free = ptxgen_buffer_data(buffer);

  test_gemm();
  test_decode(NULL);
  test_decode("e4m3");
  test_nvfp4();
  test_experts();
  test_checkpoint();
  test_fp8_checkpoint();
  test_emit_and_compile();
  test_structs_of_other_releases();
  test_burn();

  ptxgen_device_destroy(device);
  ptxgen_buffer_destroy(buffer);
  printf("%d checks failed\n", failures);
  return failures != 0;
}
