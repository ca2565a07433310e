// The registry and the dispatcher with no transport, so that ThreadSanitizer can judge them.
#include <fmt/ranges.h>
#include <future>

#include "model/interop/import.h"
#include "model/store/model_file.h"
#include "server/admission/dispatcher.h"
#include "tests/support/helpers.h"

namespace chaintag {
namespace {

void WriteModelSaying(char label, const std::string& path) {
  const Model model = Must(
      Import(fmt::format(R"({{"labels": ["{}"], "template": ["U:%x[0,0|lower]"]}})", label), {}));
  AtomicFile file = Must(AtomicFile::Create(path));
  ASSERT_TRUE(WriteModel(model, file).ok());
}

std::string Ask(Dispatcher& dispatcher, Budget& budget, const std::string& request) {
  Lease lease(budget);
  const auto reply = std::make_shared<std::promise<absl::StatusOr<std::string>>>();
  auto answered = reply->get_future();
  dispatcher.Submit(
      {MakeJsonJob(), request, "", &lease, {}, [reply](absl::StatusOr<std::string> outcome) {
         reply->set_value(std::move(outcome));
       }});
  return Must(answered.get());
}

TEST(RegistryTest, EachCallIsAnsweredByOneModelThroughReloads) {
  const TemporaryFolder folder;
  Settings settings;
  settings.models = folder.path() + "/m.ctag";
  settings.threads = 3;
  WriteModelSaying('A', settings.models);
  Metrics metrics;
  Budget budget(settings);
  Registry registry(settings, budget, metrics);
  ASSERT_TRUE(registry.Start().ok());
  Dispatcher dispatcher(settings, registry, budget, metrics);

  std::atomic<size_t> calls = 0;
  const auto call = [&](const std::stop_token& stop, size_t sequences) {
    const std::vector<std::string> items(sequences, R"({"tokens": ["x", "y"]})");
    const std::string request = fmt::format(R"({{"sequences": [{}]}})", fmt::join(items, ","));
    for (; !stop.stop_requested(); ++calls) {
      const std::string reply = Ask(dispatcher, budget, request);
      EXPECT_THAT((std::array{std::count(reply.begin(), reply.end(), 'A'),
                              std::count(reply.begin(), reply.end(), 'B')}),
                  testing::UnorderedElementsAre(0, 2 * sequences));
    }
  };
  const std::array callers{std::jthread(call, 1), std::jthread(call, 2), std::jthread(call, 3000)};
  for (size_t turn = 0; turn < 30; ++turn) {
    const char label = "BA"[turn % 2];
    WriteModelSaying(label, settings.models);
    registry.Refresh(false);
    registry.FreeRetired();
    EXPECT_THAT(Ask(dispatcher, budget, R"({"sequences": [{"tokens": ["x"]}]})"),
                testing::HasSubstr(std::string(1, label)));
    for (const size_t before = calls; calls == before;) std::this_thread::yield();
  }
}

}  // namespace
}  // namespace chaintag
