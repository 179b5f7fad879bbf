# A script that writes OUTPUT, a source file with a digest of VERSION and of the file LIBRARY.

file(SHA256 ${LIBRARY} digest)
file(WRITE ${OUTPUT} "#include \"cache/digest.hpp\"
const std::string_view ptxgen::detail::kBuildDigest = \"${VERSION} ${digest}\";
")
