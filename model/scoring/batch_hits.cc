#include "model/scoring/batch_hits.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace chaintag {
namespace {

// Dense rows of one width, dealt into layers that have at most one at each place.
struct Layers {
  std::vector<std::vector<uint32_t>> begins;  // 0 where a layer has none.
  std::vector<uint32_t> depths;               // For each place, its hits so far.

  // Makes the layers that will be a fifth full. More gaps would cost more than they save.
  void Allocate() {
    const auto fifth = depths.end() - std::ssize(depths) / 5 - 1;
    std::nth_element(depths.begin(), fifth, depths.end());
    begins.assign(*fifth, std::vector<uint32_t>(depths.size()));
    std::fill(depths.begin(), depths.end(), 0);
  }

  bool Add(uint32_t begin, size_t place) {
    if (depths[place] == begins.size()) return false;
    begins[depths[place]++][place] = begin;
    return true;
  }
};

// Makes a strand of each slot of each layer, and lists each row's uses, the rarest rows first.
void AddLayers(uint32_t width, const Layers& layers, size_t stride, BatchHits& hits) {
  std::vector<uint64_t> pairs;  // A row's begin, over its target.
  Buffer<uint32_t>& begins = hits.row_begins;
  for (const std::vector<uint32_t>& layer : layers.begins) {
    begins.resize(begins.size() + width / stride, 0);
    for (size_t slot = 0; slot < width / stride; ++slot)
      hits.strands.push_back(
          {begins.data() + begins.size() + hits.layout.margin - slot, slot * stride});
    begins.insert(begins.end(), layer.begin(), layer.end());
    for (size_t place = 0; place < layer.size(); ++place) {
      if (layer[place] != 0) pairs.push_back(uint64_t{layer[place]} << 32 | place * stride);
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
    hits.uses.push_back({{static_cast<uint32_t>(pairs[first] >> 32), width}, count});
    for (const uint64_t pair : std::span(pairs).subspan(first, count))
      hits.targets.push_back(static_cast<uint32_t>(pair));
  }
}

}  // namespace

void BatchHits::SetEdges(std::span<const Hit> hits) {
  // A counting sort. Each list's end counts its hits, then marks its start, then rises.
  edges.ends.assign(layout.places, 0);
  for (const Hit& hit : hits) ++edges.ends[hit.place];
  std::exclusive_scan(edges.ends.begin(), edges.ends.end(), edges.ends.begin(), size_t{0});
  edges.items.resize(hits.size());
  for (const Hit& hit : hits) edges.items[edges.ends[hit.place]++] = {hit.row, 0, hit.value};
}

void BatchHits::MakeStrands(size_t stride) {
  const auto fits = [](const Hit& hit) {
    return !hit.row.sparse() && hit.value == 1 && hit.place >= 0;
  };
  std::map<uint32_t, Layers> widths;
  for (const Hit& hit : loose) {
    if (!fits(hit)) continue;
    std::vector<uint32_t>& depths = widths[hit.row.shape].depths;
    depths.resize(layout.places);
    ++depths[hit.place];
  }
  size_t size = kStrandSlack;
  for (auto& [width, layers] : widths) {
    layers.Allocate();
    size += layers.begins.size() * (layout.places + width / stride);
  }
  std::erase_if(loose, [&](const Hit& hit) {
    return fits(hit) && widths[hit.row.shape].Add(hit.row.begin, hit.place);
  });
  row_begins.reserve(size);
  for (const auto& [width, layers] : widths) AddLayers(width, layers, stride, *this);
  row_begins.resize(size, 0);
  // In this order, each row is fetched once and the branches over them repeat.
  std::sort(loose.begin(), loose.end(), [](const Hit& a, const Hit& b) {
    return std::tuple(a.row.shape, a.row.begin, a.place) <
           std::tuple(b.row.shape, b.row.begin, b.place);
  });
  strands.shrink_to_fit();
  loose.shrink_to_fit();
  uses.shrink_to_fit();
  targets.shrink_to_fit();
}

}  // namespace chaintag
