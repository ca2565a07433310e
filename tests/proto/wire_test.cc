// The server's own codec, held to protobuf's.
#include "proto/wire.h"

#include <google/protobuf/text_format.h>

#include "proto/convert.h"
#include "tests/support/helpers.h"

namespace chaintag {
namespace {

// Its length takes one byte or two, and it may be empty.
std::string RandomString(Random& random) {
  std::string text;
  for (size_t count = random.Below(random.Chance(0.1) ? 150 : 4); count > 0; --count)
    text += std::array{"a", "é", "北"}[random.Below(3)];
  return text;
}

v1::Sequence RandomMessage(Random& random) {
  v1::Sequence message;
  const size_t length = 1 + random.Below(5);
  const auto maybe_each = [&](const auto& add) {
    for (size_t left = random.Chance(0.6) ? length : 0; left > 0; --left) add();
  };
  for (size_t position = 0; position < length; ++position) message.add_tokens(RandomString(random));
  for (size_t columns = random.Below(3); columns > 0; --columns) {
    v1::Column& column = *message.add_columns();
    for (size_t position = 0; position < length; ++position)
      column.add_values(RandomString(random));
  }
  maybe_each([&] { message.add_labels(RandomString(random)); });
  maybe_each([&] { message.add_vectors(static_cast<float>(random.Score(9))); });
  message.set_dimension(message.vectors().empty() ? 0 : 1);
  maybe_each([&] {
    v1::Labels& allowed = *message.add_allowed();
    for (size_t count = random.Below(3); count > 0; --count)
      allowed.add_labels(RandomString(random));
  });
  maybe_each([&] {
    v1::Features& features = *message.add_features();
    for (size_t count = random.Below(3); count > 0; --count) {
      features.add_names(RandomString(random));
      features.add_values(static_cast<float>(2 + random.Score(0.5)));
    }
  });
  message.set_id(RandomString(random));
  return message;
}

TEST(WireTest, ItReadsWhatProtobufWrites) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    v1::TagRequest message;
    message.set_model(RandomString(random));
    message.mutable_options()->set_nbest(random.Below(300));
    for (int count = 0; count < 3; ++count) *message.add_sequences() = RandomMessage(random);
    const std::string bytes = message.SerializeAsString();
    WireRequest request;
    ASSERT_TRUE(ReadWireRequest(bytes, 3, request).ok());
    EXPECT_EQ(request.model, message.model());
    EXPECT_EQ(request.options.nbest, message.options().nbest());
    ASSERT_EQ(request.sequences.size(), 3);
    Sequence sequence;
    for (size_t index = 0; const v1::Sequence& sent : message.sequences()) {
      std::string_view id;
      ASSERT_TRUE(ReadWireSequence(request.sequences[index++], 5, sequence, id).ok());
      v1::Sequence read;
      ToProto(sequence, read);
      read.set_id(std::string(id));
      EXPECT_EQ(read.DebugString(), sent.DebugString());
    }
  }
}

TEST(WireTest, ProtobufReadsWhatItWrites) {
  const ModelInfo model{.labels = Must(LabelSet::Create({"O", "B-X"}, Scheme::kBio))};
  Sequence sequence;
  sequence.text = "é b";
  Result result;
  result.labels = {1, 0};
  result.tokens = {{0, 1, 0, 2}, {2, 3, 3, 4}};
  result.spans = {{0, 1, 0.5F}};
  result.confidence = {0.5F, 1};
  result.log_probability = -0.25;
  result.log_partition = 0;
  result.marginals.items = {{1, 0.5F}};
  result.marginals.EndList();
  result.marginals.EndList();
  result.nbest = {{{0, 0}, -2}};
  std::string bytes;
  AppendWireResult(result, model, sequence, "7", bytes);
  result.Fail(Invalid("no"));
  AppendWireResult(result, model, sequence, "", bytes);
  AppendWireOrigin("m", "1", "ab", bytes);

  v1::TagResponse expected;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(R"(
      results {
        id: "7" labels: ["B-X", "O"] tokens: ["é", "b"]
        offsets: [0, 1, 2, 3] byte_offsets: [0, 2, 3, 4]
        spans { type: "X" end: 1 text: "é" confidence: 0.5 offsets: [0, 1] byte_offsets: [0, 2] }
        confidence: [0.5, 1] log_probability: -0.25 log_partition: 0
        marginals { labels: "B-X" probabilities: 0.5 } marginals {}
        nbest { labels: ["O", "O"] log_probability: -2 }
      }
      results { error: "no" }
      model: "m" version: "1" checksum: "ab")",
                                                            &expected));
  v1::TagResponse written;
  ASSERT_TRUE(written.ParseFromString(bytes));
  EXPECT_EQ(written.DebugString(), expected.DebugString());

  // What protobuf writes is read back whole, and no part of it is taken for a result.
  const std::string theirs = expected.SerializeAsString();
  WireResponse response;
  ASSERT_TRUE(ReadWireResponse(theirs, response).ok());
  ASSERT_EQ(response.results.size(), 2);
  std::string again;
  for (const std::string_view each : response.results) {
    ASSERT_TRUE(ReadWireResult(each, model, sequence, result).ok());
    AppendWireResult(result, model, sequence, result.status.ok() ? "7" : "", again);
  }
  AppendWireOrigin("m", "1", response.checksum, again);
  EXPECT_EQ(again, bytes);
  for (const size_t size : {3, 5, 8, 15})
    EXPECT_FALSE(ReadWireResult(response.results[0].substr(0, size), model, sequence, result).ok());
}

}  // namespace
}  // namespace chaintag
