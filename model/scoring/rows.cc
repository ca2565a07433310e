#include "model/scoring/rows.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/scoring/rows.cc"
#include <hwy/foreach_target.h>

#include "model/lattice/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace chaintag::HWY_NAMESPACE {

// Rare rows are far apart, so each is asked for this many hits before it is needed.
constexpr size_t kRowsAhead = 16;

template <class Shape>
HWY_INLINE ptrdiff_t OffsetOf(Shape shape, const Hit& hit) {
  return hit.place * static_cast<ptrdiff_t>(shape.Stride());
}

// to += value · from, for a whole number of rows.
template <class Shape>
HWY_INLINE void AddScaled(Shape shape, const float* from, size_t count, float value, float* to) {
  const auto d = shape.d;
  const auto factor = hn::Set(d, value);
  const size_t stride = shape.Stride();
  for (const float* end = from + count; from != end; from += stride, to += stride) {
    for (size_t i = 0; i < stride; i += hn::Lanes(d)) {
      hn::StoreU(hn::MulAdd(hn::LoadU(d, from + i), factor, hn::LoadU(d, to + i)), d, to + i);
    }
  }
}

// Calls visit(offset among the scores, index of the weight) for a sparse row's pairs.
template <class Visit>
HWY_INLINE void EachPair(const float* packed, Row row, const Visit& visit) {
  for (size_t first = row.begin; first != row.begin + row.size(); first += 2 * Row::kPairsAtOnce) {
    for (size_t pair = 0; pair < Row::kPairsAtOnce; ++pair) {
      visit(std::bit_cast<uint32_t>(packed[first + 2 * pair]), first + 2 * pair + 1);
    }
  }
}

void AddRowsKernel(const float* packed, std::span<const Hit> hits, size_t stride, float* scores) {
  WithRowShape(stride, [=](auto shape) HWY_ATTR {
    for (size_t index = 0; index < hits.size(); ++index) {
      const Hit hit = hits[index];
      if (index + kRowsAhead < hits.size())
        __builtin_prefetch(packed + hits[index + kRowsAhead].row.begin);
      float* target = scores + OffsetOf(shape, hit);
      if (hit.row.sparse()) {
        EachPair(packed, hit.row, [=](size_t offset, size_t at) HWY_ATTR {
          target[offset] += hit.value * packed[at];
        });
      } else {
        AddScaled(shape, packed + hit.row.begin, hit.row.shape, hit.value, target);
      }
    }
  });
}

HWY_FLATTEN void AddStrandsKernel(const float* packed, std::span<const Strand> strands,
                                  size_t stride, size_t length, float* scores) {
  WithRowShape(stride, [=](auto shape) HWY_ATTR {
    const auto d = shape.d;
    EachBlock(shape, [&](auto vectors, size_t column) HWY_ATTR {
      constexpr size_t kPlaces = std::clamp<size_t>(14 / vectors, 1, kStrandSlack + 1);
      for (size_t place = 0; place < length; place += kPlaces) {
        hn::Vec<decltype(d)> sums[kPlaces][vectors];
        const auto each = [&](const auto& visit) HWY_ATTR {
          for (size_t i = 0; i < kPlaces; ++i) {
            for (size_t v = 0; v < vectors; ++v) visit(i, v * hn::Lanes(d), sums[i][v]);
          }
        };
        float* rows = scores + place * shape.Stride() + column;
        each([&](size_t i, size_t at, auto& sum)
                 HWY_ATTR { sum = hn::LoadU(d, rows + i * shape.Stride() + at); });
        for (const Strand& strand : strands) {
          const float* parts = packed + strand.offset + column;
          const uint32_t* begins = strand.row_begins + place;
          each([&](size_t i, size_t at, auto& sum)
                   HWY_ATTR { sum = hn::Add(sum, hn::LoadU(d, parts + begins[i] + at)); });
        }
        each([&](size_t i, size_t at, auto& sum)
                 HWY_ATTR { hn::StoreU(sum, d, rows + i * shape.Stride() + at); });
      }
    });
  });
}

void AddRowGradientsKernel(const float* packed, std::span<const Hit> hits, size_t stride,
                           const float* derivatives, float* gradient) {
  WithRowShape(stride, [=](auto shape) HWY_ATTR {
    for (size_t index = 0; index < hits.size(); ++index) {
      const Hit hit = hits[index];
      const uint32_t ahead = hits[std::min(index + kRowsAhead, hits.size() - 1)].row.begin;
      __builtin_prefetch(packed + ahead);
      __builtin_prefetch(gradient + ahead);
      const float* source = derivatives + OffsetOf(shape, hit);
      if (hit.row.sparse()) {
        EachPair(packed, hit.row, [=](size_t offset, size_t at) HWY_ATTR {
          gradient[at] += hit.value * source[offset];
        });
      } else {
        AddScaled(shape, source, hit.row.shape, hit.value, gradient + hit.row.begin);
      }
    }
  });
}

void AddUsesGradientsKernel(std::span<const RowUses> uses, const uint32_t* targets, size_t stride,
                            const float* derivatives, float* gradient) {
  WithVectorTag(stride, [&](auto d) HWY_ATTR {
    for (size_t index = 0; index < uses.size(); ++index) {
      if (index + kRowsAhead / 2 < uses.size()) {
        const Row next = uses[index + kRowsAhead / 2].row;
        for (size_t at = 0; at < next.shape; at += 16)
          __builtin_prefetch(gradient + next.begin + at);
      }
      const RowUses use = uses[index];
      EachBlock(RowShape<decltype(d), 0>{d, use.row.shape},
                [&](auto vectors, size_t column) HWY_ATTR {
                  hn::Vec<decltype(d)> sums[vectors];
                  float* out = gradient + use.row.begin + column;
                  for (size_t v = 0; v < vectors; ++v)
                    sums[v] = hn::LoadU(d, out + v * hn::Lanes(d));
                  for (size_t i = 0; i < use.count; ++i) {
                    const float* part = derivatives + targets[i] + column;
                    for (size_t v = 0; v < vectors; ++v)
                      sums[v] = hn::Add(sums[v], hn::LoadU(d, part + v * hn::Lanes(d)));
                  }
                  for (size_t v = 0; v < vectors; ++v)
                    hn::StoreU(sums[v], d, out + v * hn::Lanes(d));
                });
      targets += use.count;
    }
  });
}

void FillRowsKernel(const float* row, size_t stride, size_t count, float* out) {
  WithRowShape(stride, [=](auto shape) HWY_ATTR {
    for (size_t index = 0; index < count; ++index) {
      for (size_t i = 0; i < shape.Stride(); i += hn::Lanes(shape.d)) {
        hn::StoreU(hn::LoadU(shape.d, row + i), shape.d, out + index * shape.Stride() + i);
      }
    }
  });
}

}  // namespace chaintag::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chaintag {

HWY_EXPORT(AddRowsKernel);
HWY_EXPORT(AddStrandsKernel);
HWY_EXPORT(AddRowGradientsKernel);
HWY_EXPORT(AddUsesGradientsKernel);
HWY_EXPORT(FillRowsKernel);

void AddRows(const float* packed, std::span<const Hit> hits, size_t stride, float* scores) {
  HWY_DYNAMIC_DISPATCH(AddRowsKernel)(packed, hits, stride, scores);
}

void AddStrands(const float* packed, std::span<const Strand> strands, size_t stride, size_t length,
                float* scores) {
  HWY_DYNAMIC_DISPATCH(AddStrandsKernel)(packed, strands, stride, length, scores);
}

void AddRowGradients(const float* packed, std::span<const Hit> hits, size_t stride,
                     const float* derivatives, float* gradient) {
  HWY_DYNAMIC_DISPATCH(AddRowGradientsKernel)(packed, hits, stride, derivatives, gradient);
}

void AddUsesGradients(std::span<const RowUses> uses, const uint32_t* targets, size_t stride,
                      const float* derivatives, float* gradient) {
  HWY_DYNAMIC_DISPATCH(AddUsesGradientsKernel)(uses, targets, stride, derivatives, gradient);
}

void FillRows(const float* row, size_t stride, size_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(FillRowsKernel)(row, stride, count, out);
}

}  // namespace chaintag
#endif
