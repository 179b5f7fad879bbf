// A `libcublasLt.so.13` that opens, but in which every call fails.

#define PTXGEN_FAILS(name) \
  extern "C" int cublasLt##name() { return 1; }

PTXGEN_FAILS(GetVersion)
PTXGEN_FAILS(Create)
PTXGEN_FAILS(Destroy)
PTXGEN_FAILS(MatmulDescCreate)
PTXGEN_FAILS(MatmulDescDestroy)
PTXGEN_FAILS(MatmulDescSetAttribute)
PTXGEN_FAILS(MatrixLayoutCreate)
PTXGEN_FAILS(MatrixLayoutSetAttribute)
PTXGEN_FAILS(MatrixLayoutDestroy)
PTXGEN_FAILS(MatmulPreferenceCreate)
PTXGEN_FAILS(MatmulPreferenceDestroy)
PTXGEN_FAILS(MatmulPreferenceSetAttribute)
PTXGEN_FAILS(MatmulAlgoGetHeuristic)
PTXGEN_FAILS(Matmul)

extern "C" const char* cublasLtGetStatusString() { return "the library was not initialized"; }
