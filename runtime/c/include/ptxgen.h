/* ptxgen's C interface. docs/c.md introduces it.
 *
 * A struct starts with its `size`: set that to its `sizeof`, and zero what you leave out, which
 * gives the default. A pointer to options may be null. Names, such as a type's, are those of the
 * command. Any thread may call, and a destroy function takes null. */
#ifndef PTXGEN_H
#define PTXGEN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add codes. */
typedef int32_t ptxgen_status;
enum {
  PTXGEN_OK = 0,
  PTXGEN_INVALID_ARGUMENT = 1,
  PTXGEN_UNSUPPORTED = 2,
  PTXGEN_INVALID_KERNEL = 3,
  PTXGEN_UNAVAILABLE = 4, /* The driver, a GPU or a library is missing. */
  PTXGEN_COMPILE_FAILED = 5,
  PTXGEN_OUT_OF_MEMORY = 6,
  PTXGEN_DEVICE_FAILURE = 7,
  PTXGEN_IO = 8,
  PTXGEN_INTERNAL = 9
};

/* The message of this thread's last failure. It lasts until the next. */
const char* ptxgen_last_error(void);
const char* ptxgen_status_name(ptxgen_status status);
const char* ptxgen_version(void);

/* Devices */

typedef struct ptxgen_device ptxgen_device;
typedef struct ptxgen_buffer ptxgen_buffer;
typedef struct ptxgen_workspace ptxgen_workspace;

/* The same type as `CUstream` and `cudaStream_t`. Null is the default stream. */
typedef struct CUstream_st* ptxgen_stream;

/* It is 0 without a driver or a GPU. A driver that cannot start is a failure. */
ptxgen_status ptxgen_device_count(int32_t* count);
/* A GPU's primary context, which is the one that the CUDA runtime uses. */
ptxgen_status ptxgen_device_cuda(int32_t ordinal, ptxgen_device** device);
/* The calling thread's context. */
ptxgen_status ptxgen_device_current(ptxgen_device** device);
/* By default it has the target sm_90a, and 132 SMs. */
ptxgen_status ptxgen_device_simulator(const char* arch, int32_t sm_count, ptxgen_device** device);
/* What was made on it stays valid. */
void ptxgen_device_destroy(ptxgen_device* device);

/* Launches take any device pointer. These are for programs with no other allocator. */
ptxgen_status ptxgen_buffer_create(const ptxgen_device* device, size_t bytes,
                                   ptxgen_buffer** buffer);
void* ptxgen_buffer_data(const ptxgen_buffer* buffer);
void ptxgen_buffer_destroy(ptxgen_buffer* buffer);

/* These three wait for the stream. */
ptxgen_status ptxgen_upload(const ptxgen_device* device, void* to, const void* from, size_t bytes,
                            ptxgen_stream stream);
ptxgen_status ptxgen_download(const ptxgen_device* device, void* to, const void* from, size_t bytes,
                              ptxgen_stream stream);
ptxgen_status ptxgen_synchronize(const ptxgen_device* device, ptxgen_stream stream);

/* Scratch memory for the launches of one stream, from any threads. It wraps `memory`, which it
 * makes ready on the default stream, or allocates if that is null. */
ptxgen_status ptxgen_workspace_create(const ptxgen_device* device, void* memory, size_t bytes,
                                      ptxgen_workspace** workspace);
void ptxgen_workspace_destroy(ptxgen_workspace* workspace);

/* Waits for the device, and frees the workspaces that the two `_run` functions keep. */
ptxgen_status ptxgen_release_workspaces(const ptxgen_device* device);

/* GEMM: D = alpha * op(A) * op(B) + beta * C */

typedef struct ptxgen_gemm ptxgen_gemm;

typedef struct ptxgen_gemm_problem {
  size_t size;
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t batch;        /* 1 by default. */
  const char* dtype;    /* "bf16" by default. */
  const char* dtype_b;  /* Only FP8 types can differ. */
  const char* output;   /* By default `dtype`, but "bf16" for FP8 and "f32" for tf32. */
  const char* transa;   /* "n" by default. */
  const char* transb;   /* "t" by default, so that B is N x K. */
  const char* layout;   /* "row" by default, or "col". */
  const char* scales;   /* For FP8 and s8: "tensor" by default, "row", or for FP8 "block". */
  const char* epilogue; /* As in "bias,gelu". */
  int64_t fast_accumulation;
} ptxgen_gemm_problem;

/* For planning a GEMM or a decode. */
typedef struct ptxgen_options {
  size_t size;
  const char* config;           /* Any part of one, as in "tile=128x256x64". */
  const char* arch;             /* By default the device's, or for emit "sm_90a". */
  int64_t sm_count;             /* Use no more SMs than this. */
  int64_t no_pdl;               /* Turns programmatic dependent launch off. */
  int64_t min_m;                /* GEMM: prepare for every M from this up to the problem's. */
  int64_t any_alignment;        /* GEMM: A and B may start at any element. */
  int64_t batch_invariant;      /* Decode: a token gets the same bits whatever M is. */
  int64_t weights_are_constant; /* Decode: no kernel that may still run writes the weights. */
  int64_t round_weights;        /* Decode: int4 weights may be rounded to the activations' type. */
  const char* epilogue;         /* Decode: as in a GEMM's problem. */
} ptxgen_options;

typedef struct ptxgen_gemm_args {
  size_t size;
  const void* a;
  const void* b;
  const void* c; /* Not needed when beta is 0. */
  void* d;
  const int64_t* m;    /* The problem's if null. */
  const double* alpha; /* 1 if null. */
  double beta;
  /* In elements. By default the matrices are packed. */
  int64_t lda;
  int64_t ldb;
  int64_t ldc;
  int64_t ldd;
  /* Null, or the elements from one member of a batch to the next in A, B, C and D. */
  const int64_t* strides;
  /* For FP8 and s8: null, or f32 in device memory. Block scales are row-major and packed. */
  const float* a_scale;
  const float* b_scale;
  const float* d_scale;
  const void* inputs[4]; /* The epilogue's, in order and packed. */
  const ptxgen_workspace* workspace;
  ptxgen_stream stream;
} ptxgen_gemm_args;

/* Validates, plans and compiles. */
ptxgen_status ptxgen_gemm_create(const ptxgen_device* device, const ptxgen_gemm_problem* problem,
                                 const ptxgen_options* options, ptxgen_gemm** gemm);
size_t ptxgen_gemm_workspace_bytes(const ptxgen_gemm* gemm);
/* It does not allocate, synchronise or compile, so a graph can capture it. */
ptxgen_status ptxgen_gemm_launch(const ptxgen_gemm* gemm, const ptxgen_gemm_args* args);
void ptxgen_gemm_destroy(ptxgen_gemm* gemm);

/* The one-call form. It prepares on first use, and takes no epilogue. Unless `args` has a
 * workspace it keeps one for the stream, and under graph capture it does without. */
ptxgen_status ptxgen_gemm_run(const ptxgen_device* device, const ptxgen_gemm_problem* problem,
                              const ptxgen_gemm_args* args);

/* Decode: Y = X * W' + bias, with 4-bit weights W */

typedef struct ptxgen_checkpoint ptxgen_checkpoint;
typedef struct ptxgen_weights ptxgen_weights;
typedef struct ptxgen_decode ptxgen_decode;

/* A model's folder or safetensors file, or packed weights. */
ptxgen_status ptxgen_checkpoint_open(const char* path, ptxgen_checkpoint** checkpoint);
/* The name of a 4-bit layer, or null past the last. It lasts as long as the checkpoint. */
const char* ptxgen_checkpoint_layer(const ptxgen_checkpoint* checkpoint, size_t index);
/* A warning about what was passed over, or null past the last. Loading a layer may add one. The
 * text lasts until this thread calls this function again. */
const char* ptxgen_checkpoint_warning(const ptxgen_checkpoint* checkpoint, size_t index);
void ptxgen_checkpoint_destroy(ptxgen_checkpoint* checkpoint);

/* An FP8 or int8 layer in the host's memory, as a GEMM takes its B. The library fills it in. */
typedef struct ptxgen_scaled_layer {
  size_t size;
  const char* dtype;  /* "e4m3", "e5m2" or "s8". */
  const char* scales; /* "tensor", "row" or "block". */
  int64_t n;
  int64_t k;
  const void* weights;        /* [n][k] */
  const float* weight_scales; /* One, or one for each row, or for each 128 x 128 weights. */
  size_t weight_scale_count;
  const float* bias; /* [n], or null. */
} ptxgen_scaled_layer;

/* The name of such a layer, or null past the last. It lasts as long as the checkpoint. */
const char* ptxgen_checkpoint_scaled_layer(const ptxgen_checkpoint* checkpoint, size_t index);
/* The layer may outlast the checkpoint. */
ptxgen_status ptxgen_checkpoint_read_scaled(const ptxgen_checkpoint* checkpoint, const char* name,
                                            ptxgen_scaled_layer** layer);
void ptxgen_scaled_layer_destroy(ptxgen_scaled_layer* layer);

/* A 4-bit layer in the host's memory. */
typedef struct ptxgen_layer {
  size_t size;
  const char* type; /* "int4" by default, "mxfp4" or "nvfp4". */
  int64_t n;
  int64_t k;
  int64_t group;              /* Inputs with one scale: by default 128, 32 and 16 for those. */
  const uint8_t* codes;       /* [n][k / 2]. The low nibble is the even input's. */
  const float* scales;        /* [n][groups] */
  const uint8_t* zero_points; /* [n][groups], or null if all are 8. */
  const int32_t* group_of;    /* [k] for act-order, or null. */
  const float* bias;          /* [n], or null. */
  /* [n] for NVFP4, or null if all are 1. They multiply its scales, which must be e4m3 numbers. */
  const float* global_scales;
} ptxgen_layer;

/* These two pack a layer and upload it. `activations` is "bf16" by default, "f16" or "e4m3". */
ptxgen_status ptxgen_weights_create(const ptxgen_device* device, const ptxgen_layer* layer,
                                    const char* activations, ptxgen_weights** weights);
ptxgen_status ptxgen_weights_load(const ptxgen_device* device, const ptxgen_checkpoint* checkpoint,
                                  const char* layer, const char* activations,
                                  ptxgen_weights** weights);
int64_t ptxgen_weights_n(const ptxgen_weights* weights);
int64_t ptxgen_weights_k(const ptxgen_weights* weights);
void ptxgen_weights_destroy(ptxgen_weights* weights);

typedef struct ptxgen_decode_args {
  size_t size;
  const void* x;             /* Its rows start at multiples of 16 bytes. */
  const float* token_scales; /* For e4m3 alone. */
  void* y;
  const int64_t* m; /* The prepared one if null. */
  int64_t ldx;      /* K by default. */
  int64_t ldy;      /* By default N, or N / 2 after "swiglu". */
  const ptxgen_workspace* workspace;
  ptxgen_stream stream;
  const void* inputs[4]; /* The epilogue's, in order and packed. */
} ptxgen_decode_args;

/* For up to `m` tokens, and for all weights of the same device, sizes and format as `like`.
 * `output` is "bf16" or "f16": by default f16 for f16 activations, and otherwise bf16. */
ptxgen_status ptxgen_decode_create(const ptxgen_weights* like, int64_t m, const char* output,
                                   const ptxgen_options* options, ptxgen_decode** decode);
size_t ptxgen_decode_workspace_bytes(const ptxgen_decode* decode);
ptxgen_status ptxgen_decode_launch(const ptxgen_decode* decode, const ptxgen_weights* weights,
                                   const ptxgen_decode_args* args);
void ptxgen_decode_destroy(ptxgen_decode* decode);

typedef struct ptxgen_decode_call {
  size_t size;
  /* The type of x: by default the one that the weights were made for. With weights for e4m3, tokens
   * of "bf16" or "f16" are rounded first. */
  const char* activations;
  const char* output;      /* As for ptxgen_decode_create. */
  int64_t batch_invariant; /* These two are as in ptxgen_options. */
  int64_t weights_are_constant;
  int64_t round_weights; /* The same, but only above 64 tokens unless it is batch-invariant. */
} ptxgen_decode_call;

/* The one-call form, for `*args->m` tokens. It prepares on first use, and `call` may be null.
 * Unless `args` has a workspace it keeps one for the stream, and under graph capture the graph
 * allocates its own. */
ptxgen_status ptxgen_decode_run(const ptxgen_weights* weights, const ptxgen_decode_call* call,
                                const ptxgen_decode_args* args);

/* Rounds packed tokens of "bf16" or "f16" to e4m3, with a scale each. The first call compiles. */
ptxgen_status ptxgen_quantize(const ptxgen_device* device, const char* dtype, int64_t m, int64_t k,
                              const void* x, void* q, float* token_scales, ptxgen_stream stream);

/* Grouped products: Y = X * W', where each group of X's rows has its own W */

typedef struct ptxgen_grouped ptxgen_grouped;
typedef struct ptxgen_experts ptxgen_experts;

typedef struct ptxgen_grouped_problem {
  size_t size;
  int64_t m; /* The most rows that all groups together may have. */
  int64_t n;
  int64_t k;
  int64_t groups;
  const char* dtype; /* These four are as for a GEMM, with W for B. */
  const char* output;
  const char* scales;
  const char* transw;
  const char* epilogue;
  const ptxgen_weights* like; /* For 4-bit weights: any that have their format. */
  int64_t gathers;            /* Unless it is 0, launches give `indices`. */
} ptxgen_grouped_problem;

typedef struct ptxgen_grouped_args {
  size_t size;
  const void* x;
  const void* w;                /* The groups' matrices, packed, one after another, */
  const ptxgen_weights* packed; /* or one layer with the outputs of all. */
  void* y;
  const int32_t* offsets; /* In device memory: the row at which each group ends. */
  const int64_t* m;       /* The problem's if null. */
  int64_t ldx;            /* By default X and Y are packed. */
  int64_t ldy;
  const float* x_scale; /* As for a GEMM. Each group has its own of W's. */
  const float* w_scale;
  const void* inputs[4]; /* The epilogue's. Each group has its own bias. */
  const ptxgen_workspace* workspace;
  ptxgen_stream stream;
  const int32_t* indices; /* In device memory: for each row of Y, its row of X. */
  int64_t x_rows;         /* Those that X then has: by default M. */
} ptxgen_grouped_args;

/* Of the options, it heeds `config`, `arch`, `sm_count` and `no_pdl`. */
ptxgen_status ptxgen_grouped_create(const ptxgen_device* device,
                                    const ptxgen_grouped_problem* problem,
                                    const ptxgen_options* options, ptxgen_grouped** grouped);
size_t ptxgen_grouped_workspace_bytes(const ptxgen_grouped* grouped);
ptxgen_status ptxgen_grouped_launch(const ptxgen_grouped* grouped, const ptxgen_grouped_args* args);
void ptxgen_grouped_destroy(ptxgen_grouped* grouped);

/* A whole layer of experts. docs/experts.md explains the fields of these two. */
typedef struct ptxgen_experts_problem {
  size_t size;
  int64_t tokens;
  int64_t top_k;
  int64_t experts;
  int64_t hidden;
  int64_t inner;
  const char* dtype;       /* "bf16" by default. */
  const char* quantize_to; /* Or null. */
  const char* scales;      /* "row" by default. */
  const char* transw;
  const char* router_dtype; /* "f32" by default. */
  const char*
      activation; /* "swiglu" by default, "clamped_swiglu", or an epilogue such as "relu". */
  const ptxgen_weights* like_gate_up; /* For 4-bit weights: any that have their formats. */
  const ptxgen_weights* like_down;
  int64_t has_biases;
  int64_t has_64_bit_ids;
} ptxgen_experts_problem;

typedef struct ptxgen_experts_args {
  size_t size;
  const void* x; /* All these are packed. */
  const void* ids;
  const void* router_weights;
  void* y;
  const void* gate_up;
  const void* down;
  const ptxgen_weights* packed_gate_up;
  const ptxgen_weights* packed_down;
  const float* gate_up_scale;
  const float* down_scale;
  const void* gate_up_bias;
  const void* down_bias;
  const int64_t* tokens; /* The problem's if null. */
  int64_t first_expert;
  const ptxgen_workspace* workspace;
  ptxgen_stream stream;
} ptxgen_experts_args;

/* The options are those of both its products. */
ptxgen_status ptxgen_experts_create(const ptxgen_device* device,
                                    const ptxgen_experts_problem* problem,
                                    const ptxgen_options* options, ptxgen_experts** experts);
size_t ptxgen_experts_workspace_bytes(const ptxgen_experts* experts);
ptxgen_status ptxgen_experts_launch(const ptxgen_experts* experts, const ptxgen_experts_args* args);
void ptxgen_experts_destroy(ptxgen_experts* experts);

/* Emit and compile, which need no GPU */

/* PTX or a cubin. A zero byte, which its size leaves out, comes after it. */
typedef struct ptxgen_blob ptxgen_blob;

const char* ptxgen_blob_data(const ptxgen_blob* blob);
size_t ptxgen_blob_size(const ptxgen_blob* blob);
void ptxgen_blob_destroy(ptxgen_blob* blob);

typedef struct ptxgen_decode_problem {
  size_t size;
  int64_t m;
  int64_t n;
  int64_t k;
  const char* type; /* These four are as above. */
  int64_t group;
  const char* activations;
  const char* output;
  int64_t has_zero_points;
} ptxgen_decode_problem;

ptxgen_status ptxgen_emit_gemm(const ptxgen_gemm_problem* problem, const ptxgen_options* options,
                               ptxgen_blob** ptx);
ptxgen_status ptxgen_emit_decode(const ptxgen_decode_problem* problem,
                                 const ptxgen_options* options, ptxgen_blob** ptx);
ptxgen_status ptxgen_emit_burn(const char* profile, const ptxgen_options* options,
                               ptxgen_blob** ptx);

/* Its lists end with a null, or are null. */
typedef struct ptxgen_source {
  size_t size;
  const char* text;
  const char* language; /* "cuda" by default, "ptx" or "llvm". */
  const char* name;     /* For messages. */
  const char* route;    /* "nvrtc" or "ptxas". By default it is the first that works. */
  const char* const* options;
  const char* const* defines; /* Each is "NAME=VALUE" or "NAME". */
  const char* const* include_folders;
  const char* const* headers; /* A name and its text, in turns. */
} ptxgen_source;

/* It uses the disk cache. After PTXGEN_COMPILE_FAILED, the last error has the compiler's log. */
ptxgen_status ptxgen_compile(const ptxgen_source* source, const char* arch, ptxgen_blob** cubin);

/* The burn test */

typedef struct ptxgen_burn_report ptxgen_burn_report;

typedef struct ptxgen_burn_options {
  size_t size;
  double seconds;       /* 5 by default. */
  size_t buffer_bytes;  /* 64 MiB by default. */
  const char* profiles; /* As in "fp16_tensor,memory". By default all. */
  int64_t use_cublaslt;
  int64_t inject_fault;
  /* The calling thread asks this 20 times a second, and stops at an answer other than 0. */
  int (*should_stop)(void* context);
  void* context;
} ptxgen_burn_options;

/* From best to worst. */
enum {
  PTXGEN_BURN_OK = 0,
  PTXGEN_BURN_DEGRADED = 1,
  PTXGEN_BURN_INTERRUPTED = 2,
  PTXGEN_BURN_ERROR = 3,
  PTXGEN_BURN_FAULT = 4
};

/* The library fills these two, as far as their `size`. Their texts last as long as the report. */
typedef struct ptxgen_burn_gpu {
  size_t size;
  const char* name;
  int64_t verdict;
  int64_t launches;
  uint64_t checksum;
  size_t buffer_bytes;
  double watts; /* The median, or NaN without a sensor. */
  size_t fault_count;
  const char* error; /* The first, or null. */
} ptxgen_burn_gpu;

typedef struct ptxgen_burn_fault {
  size_t size;
  const char* kind;    /* "wrong_result", "no_progress" or "uncorrected_ecc". */
  const char* profile; /* Or null. */
  int64_t sm;          /* Or -1. */
  uint64_t address;
  uint64_t bits; /* Those that differ. */
  int64_t count;
} ptxgen_burn_fault;

/* Burns the devices at the same time. What goes wrong on one is in the report, not the status. */
ptxgen_status ptxgen_burn(ptxgen_device* const* devices, size_t count,
                          const ptxgen_burn_options* options, ptxgen_burn_report** report);
/* The worst of its GPUs'. */
int32_t ptxgen_burn_report_verdict(const ptxgen_burn_report* report);
ptxgen_status ptxgen_burn_report_gpu(const ptxgen_burn_report* report, size_t index,
                                     ptxgen_burn_gpu* gpu);
ptxgen_status ptxgen_burn_report_fault(const ptxgen_burn_report* report, size_t gpu, size_t index,
                                       ptxgen_burn_fault* fault);
void ptxgen_burn_report_destroy(ptxgen_burn_report* report);

#ifdef __cplusplus
}
#endif

#endif
