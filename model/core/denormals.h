#pragma once

namespace chaintag {

// While it lives, this thread rounds numbers too small to be normal floats to zero. Products of
// small probabilities often are, and some x86 processors take a hundred times as long over them.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  [[maybe_unused]] unsigned saved_ = 0;
};

}  // namespace chaintag
