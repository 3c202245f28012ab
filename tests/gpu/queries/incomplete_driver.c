// A libcuda.so.1 that loads but lacks the calls that Starling needs, as a very old driver does.

int cuInit(unsigned flags) {  // NOLINT(readability-identifier-naming)
  return flags == 0 ? 0 : 1;
}
