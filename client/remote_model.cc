#include "client/remote_model.h"

#include <algorithm>

#include "model/core/limits.h"
#include "proto/convert.h"
#include "proto/wire.h"

namespace chaintag {

namespace {

// A server passes over the options that it does not know.
absl::Status CheckAnswered(const Options& options, const Result& result) {
  if (result.tokens.empty() || ((!options.sentences || !result.sentences.empty()) &&
                                (!options.utf16_offsets || !result.utf16_offsets.empty())))
    return absl::OkStatus();
  return absl::UnimplementedError(
      "the server is too old for sentences and UTF-16 offsets; upgrade it");
}

}  // namespace

class RemoteModel::Batcher {
 public:
  explicit Batcher(RemoteModel& model) : model_(model), request_(model.NewRequest()) {}

  absl::StatusOr<Tagged> Tag(std::span<const Record> records, const Options& options,
                             std::span<Result> results) {
    ToProto(options, *request_.mutable_options());
    while (true) {
      const size_t count = Fill(records);
      if (request_.sequences().empty()) return Tagged{count, &model_.info()};
      const ModelInfo* info = nullptr;
      absl::Status status = model_.client_.Retrying([&] { return Send(info); });
      if (absl::IsOutOfRange(status) && request_.sequences_size() > 1) {
        most_sequences_ = request_.sequences_size() / 2;
        continue;
      }
      if (!status.ok() && !absl::IsOutOfRange(status)) return status;
      for (size_t index = 0, answered = 0; index < count; ++index) {
        if (!records[index].IsGoodSequence()) continue;
        if (status.ok()) {
          CHAINTAG_TRY(ReadWireResult(response_.results[answered++], *info, records[index].sequence,
                                      results[index]));
          CHAINTAG_TRY(CheckAnswered(options, results[index]));
        } else {
          results[index].Clear();
          results[index].status = status;
        }
      }
      // One large sequence should not leave the batches small for good.
      most_sequences_ += 1 + most_sequences_ / 16;
      most_sequences_ = std::min<int>(most_sequences_, kMaxSequencesPerCall);
      return Tagged{count, status.ok() ? info : &model_.info()};
    }
  }

 private:
  // Returns how many of the records the request covers.
  size_t Fill(std::span<const Record> records) {
    request_.mutable_sequences()->Clear();
    size_t count = 0;
    for (; count < records.size() && request_.sequences_size() < most_sequences_; ++count) {
      if (records[count].IsGoodSequence())
        ToProto(records[count].sequence, *request_.add_sequences());
    }
    return count;
  }

  absl::Status Send(const ModelInfo*& info) {
    CHAINTAG_TRY(model_.client_.Tag(request_, encoded_));
    CHAINTAG_TRY(ReadWireResponse(
        {reinterpret_cast<const char*>(encoded_.begin()), encoded_.size()}, response_));
    if (std::ssize(response_.results) != request_.sequences_size())
      return absl::DataLossError("the server did not answer each sequence");
    CHAINTAG_ASSIGN(info, model_.InfoFor(std::string(response_.checksum)));
    return absl::OkStatus();
  }

  RemoteModel& model_;
  v1::TagRequest request_;
  grpc::Slice encoded_;
  WireResponse response_;
  int most_sequences_ = kMaxSequencesPerCall;
};

absl::StatusOr<std::unique_ptr<RemoteModel>> RemoteModel::Open(const Client& client,
                                                               ModelChoice choice) {
  auto model = std::make_unique<RemoteModel>(client, std::move(choice));
  // A call with no sequences lets the server say which model it means, or why there is none.
  v1::TagResponse response;
  CHAINTAG_TRY(client.Retrying([&] {
    CHAINTAG_TRY(client.Tag(model->NewRequest(), response));
    model->first_checksum_ = response.checksum();
    CHAINTAG_ASSIGN(model->first_info_, model->InfoFor(response.checksum()));
    return absl::OkStatus();
  }));
  model->choice_.name = response.model();
  return model;
}

v1::TagRequest RemoteModel::NewRequest() const {
  v1::TagRequest request;
  request.set_model(choice_.name);
  request.set_version(choice_.version);
  return request;
}

TagBatch RemoteModel::NewTagger() {
  return std::bind_front(&Batcher::Tag, std::make_shared<Batcher>(*this));
}

absl::StatusOr<const ModelInfo*> RemoteModel::InfoFor(const std::string& checksum) {
  if (checksum != first_checksum_ && !choice_.allow_change) {
    return absl::AbortedError(fmt::format(
        "the model {} changed on the way, from checksum {} to {}, so the job is stopped. "
        "Pin one with --model-version, or add --allow-model-change",
        Quoted(choice_.name), first_checksum_, checksum));
  }
  const std::lock_guard lock(mutex_);
  if (!infos_.contains(checksum)) {
    CHAINTAG_ASSIGN(const v1::ListModelsResponse list, client_.ListModels());
    const auto found =
        std::find_if(list.models().begin(), list.models().end(),
                     [&](const v1::Model& each) { return each.checksum() == checksum; });
    if (found == list.models().end()) return absl::UnavailableError("the model is being replaced");
    CHAINTAG_ASSIGN(ModelInfo info, FromProto(*found));
    infos_.emplace(checksum, std::move(info));
  }
  return &infos_.at(checksum);
}

}  // namespace chaintag
