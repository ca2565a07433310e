#include "model/dataset/vector_reducer.h"

#include <Eigen/Eigenvalues>

#include "model/lattice/lattice.h"
#include "model/lattice/matrix.h"

namespace chaintag {
namespace {

using Rows = Eigen::Map<Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

constexpr size_t kRowsAtOnce = 256;

}  // namespace

VectorReducer::VectorReducer(size_t dimension, size_t most_components, ThreadTeam& team)
    : dimension_(dimension),
      stride_(StrideFor(dimension)),
      components_(std::min(dimension, most_components)),

      team_(team) {}

void VectorReducer::Add(std::span<const uint64_t> hashes, std::span<float> vectors) {
  constexpr size_t kFloatsInSample = 15'000'000;
  hashes_.append_range(hashes);
  // A vector's length tells mostly how common its word is. With very few dimensions it is needed.
  constexpr size_t kFewDimensions = 8;
  Rows rows(vectors.data(), std::ssize(hashes), static_cast<Eigen::Index>(stride_));
  for (Eigen::Index row = 0; dimension_ > kFewDimensions && row < rows.rows(); ++row)
    rows.row(row).normalize();
  if (!scales_.empty()) return Project(vectors);
  sample_.append_range(vectors);
  if (sample_.size() >= kFloatsInSample) FindComponents();
}

void VectorReducer::FindComponents() {
  // A byte reaches this many standard deviations.
  constexpr double kReach = 5;
  const size_t count = sample_.size() / stride_;
  const auto size = static_cast<Eigen::Index>(dimension_);
  Rows sample(sample_.data(), static_cast<Eigen::Index>(count), static_cast<Eigen::Index>(stride_));
  const Eigen::RowVectorXf mean = sample.colwise().mean();
  Buffer<float> centered(sample_.size());
  Rows(centered.data(), sample.rows(), sample.cols()) = sample.rowwise() - mean;
  Buffer<float> products(dimension_ * stride_, 0);
  constexpr size_t kDimensionsAtOnce = 16;
  team_.ParallelFor((dimension_ + kDimensionsAtOnce - 1) / kDimensionsAtOnce, [&](size_t part) {
    const size_t first = part * kDimensionsAtOnce;
    for (size_t row = 0; row < count; row += kRowsAtOnce) {
      const float* const block = &centered[row * stride_];
      const MatrixView columns{block + first, std::min(kRowsAtOnce, count - row),
                               std::min(kDimensionsAtOnce, dimension_ - first), stride_};
      AddProduct(columns.Transposed(), block, stride_, &products[first * stride_]);
    }
  });
  const Eigen::MatrixXd covariance =
      Rows(products.data(), size, sample.cols()).leftCols(size).cast<double>() / count;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(covariance);

  const size_t out_stride = StrideFor(components_);
  projection_.assign(dimension_ * out_stride, 0);
  offset_.assign(out_stride, 0);
  const double largest = solver.eigenvalues()[size - 1];
  // A component's size sets how little the penalty holds its weights back. It goes by the root of
  // its deviation, which is half way to whitening, and they come to this length.
  constexpr double kLength = 3;
  const double deviations = solver.eigenvalues()
                                .tail(static_cast<Eigen::Index>(components_))
                                .cwiseMax(0)
                                .cwiseSqrt()
                                .sum();
  for (size_t component = 0; component < components_; ++component) {
    const Eigen::Index index = size - 1 - static_cast<Eigen::Index>(component);
    const double variance = solver.eigenvalues()[index];
    const bool is_noise = !(variance > 1e-8 * largest);
    const double to_byte = is_noise ? 0 : INT8_MAX / (kReach * std::sqrt(variance));
    for (size_t i = 0; i < dimension_; ++i) {
      const auto at = static_cast<Eigen::Index>(i);
      projection_[i * out_stride + component] =
          static_cast<float>(solver.eigenvectors()(at, index) * to_byte);
      offset_[component] -= mean[at] * projection_[i * out_stride + component];
    }
    scales_.push_back(
        is_noise ? 0
                 : static_cast<float>(kLength * std::sqrt(std::sqrt(variance) / deviations) *
                                      kReach / INT8_MAX));
  }
  Project(std::exchange(sample_, {}));
}

void VectorReducer::Project(std::span<const float> vectors) {
  const size_t count = vectors.size() / stride_;
  const size_t out_stride = offset_.size();
  rows_.resize(rows_.size() + count * components_);
  const std::span<int8_t> out = std::span(rows_).last(count * components_);
  team_.ParallelFor((count + kRowsAtOnce - 1) / kRowsAtOnce, [&](size_t part) {
    const size_t first = part * kRowsAtOnce;
    const size_t rows = std::min(kRowsAtOnce, count - first);
    Buffer<float> projected(rows * out_stride, 0);
    AddProduct({&vectors[first * stride_], rows, dimension_, stride_}, projection_.data(),
               out_stride, projected.data());
    for (size_t row = 0; row < rows; ++row) {
      for (size_t i = 0; i < components_; ++i)
        out[(first + row) * components_ + i] = static_cast<int8_t>(std::lrint(
            std::clamp<float>(projected[row * out_stride + i] + offset_[i], -INT8_MAX, INT8_MAX)));
    }
  });
}

WordVectors VectorReducer::Finish() && {
  if (scales_.empty()) FindComponents();
  return {WordVectors::MakeSlots(hashes_), Array<float>(std::move(scales_)),
          Array<int8_t>(std::move(rows_))};
}

}  // namespace chaintag
