#include "model/scoring/hit_plan.h"

#include <algorithm>
#include <map>

namespace chaintag {

// Dense rows of one width, dealt into layers that have at most one for each row of scores.
struct HitPlan::Layers {
  std::vector<std::vector<uint32_t>> begins;  // 0 where a layer has none.
  std::vector<uint32_t> depths;               // For each row of scores, its hits so far.

  // Makes the layers that will be a fifth full. More gaps would cost more than they save.
  void Allocate() {
    std::vector<uint32_t> sorted = depths;
    const auto fifth = sorted.end() - std::ssize(sorted) / 5 - 1;
    std::nth_element(sorted.begin(), fifth, sorted.end());
    begins.resize(*fifth);
    for (std::vector<uint32_t>& layer : begins) layer.resize(depths.size());
    std::fill(depths.begin(), depths.end(), 0);
  }

  bool Add(uint32_t begin, size_t row) {
    if (depths[row] == begins.size()) return false;
    begins[depths[row]++][row] = begin;
    return true;
  }
};

HitPlan::HitPlan(std::span<const Hit> hits, size_t stride, size_t rows, bool in_registers)
    : stride_(stride), rows_(rows) {
  const auto fits = [=](const Hit& hit) {
    return in_registers && !hit.row.sparse() && hit.value == 1;
  };
  std::map<uint32_t, Layers> widths;
  for (const Hit& hit : hits) {
    if (!fits(hit)) continue;
    std::vector<uint32_t>& depths = widths[hit.row.shape].depths;
    depths.resize(rows);
    ++depths[hit.position];
  }
  size_t size = kStrandSlack;
  for (auto& [cells, layers] : widths) {
    layers.Allocate();
    size += layers.begins.size() * (rows + cells / stride);
  }
  Buffer<Hit> loose;
  for (const Hit& hit : hits) {
    if (!fits(hit) || !widths[hit.row.shape].Add(hit.row.begin, hit.position)) loose.push_back(hit);
  }
  begins_.reserve(size);
  for (const auto& [cells, layers] : widths) AddLayers(cells, layers);
  begins_.resize(size, 0);
  uses_.shrink_to_fit();
  targets_.shrink_to_fit();
  // In this order, each row is fetched once and the branches over them repeat.
  std::sort(loose.begin(), loose.end(), [](const Hit& a, const Hit& b) {
    return std::tuple(a.row.shape, a.row.begin, a.position) <
           std::tuple(b.row.shape, b.row.begin, b.position);
  });
  loose_.assign(loose.begin(), loose.end());
}

void HitPlan::AddLayers(uint32_t cells, const Layers& layers) {
  std::vector<uint64_t> pairs;  // A row's begin, over its target.
  for (const std::vector<uint32_t>& layer : layers.begins) {
    begins_.resize(begins_.size() + cells / stride_, 0);
    for (size_t slot = 0; slot < cells / stride_; ++slot)
      strands_.push_back({begins_.data() + begins_.size() - slot, slot * stride_});
    begins_.insert(begins_.end(), layer.begin(), layer.end());
    for (size_t row = 0; row < rows_; ++row) {
      if (layer[row] != 0) pairs.push_back(uint64_t{layer[row]} << 32 | row * stride_);
    }
  }
  std::sort(pairs.begin(), pairs.end());
  std::vector<std::pair<uint32_t, uint32_t>> runs;  // Their lengths, and where they start.
  for (uint32_t i = 0; i < pairs.size(); ++i) {
    if (i == 0 || pairs[i] >> 32 != pairs[i - 1] >> 32) runs.emplace_back(0, i);
    ++runs.back().first;
  }
  std::sort(runs.begin(), runs.end());
  for (const auto& [count, first] : runs) {
    uses_.push_back({{static_cast<uint32_t>(pairs[first] >> 32), cells}, count});
    for (const uint64_t pair : std::span(pairs).subspan(first, count))
      targets_.push_back(static_cast<uint32_t>(pair));
  }
}

void HitPlan::AddScores(const float* cells, float* scores) const {
  for (const RowUses& use : uses_) {
    for (size_t cell = 0; cell < use.row.shape; cell += 16)
      __builtin_prefetch(cells + use.row.begin + cell, 0, 2);
  }
  if (!strands_.empty()) AddStrands(cells, strands_, stride_, rows_, scores);
  AddRows(cells, loose_, stride_, scores);
}

void HitPlan::AddGradients(const float* cells, const float* derivatives, float* gradient) const {
  AddRowGradients(cells, loose_, stride_, derivatives, gradient);
  AddUsesGradients(uses_, targets_.data(), stride_, derivatives, gradient);
}

}  // namespace chaintag
