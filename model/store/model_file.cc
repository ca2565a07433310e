#include "model/store/model_file.h"

#include <list>

#include "model/store/info_json.h"

namespace chaintag {
namespace {

// The one list of sections, for reading and for writing.
template <class SomeModel, class Visit>
void EachArray(SomeModel& model, const Visit& visit) {
  auto& weights = model.weights;
  for (auto [kind, table] :
       {std::pair{"state.", &weights.states}, std::pair{"edge.", &weights.edges}}) {
    const std::string prefix = kind;
    visit(prefix + "prefix_bytes", table->prefixes.bytes);
    visit(prefix + "prefix_ends", table->prefixes.ends);
    visit(prefix + "body_bytes", table->bodies.bytes);
    visit(prefix + "body_ends", table->bodies.ends);
    visit(prefix + "features", table->entries);
    visit(prefix + "outcomes", table->outcomes);
    visit(prefix + "weights", table->weights);
  }
  visit("start", weights.start);
  visit("stop", weights.stop);
  visit("bias", weights.bias);
  visit("vector.mean", weights.vector_mean);
  visit("vector.scale", weights.vector_scale);
  visit("vector.weights", weights.vector_matrix);
  visit("word_vectors.slots", model.features.vectors.slots);
  visit("word_vectors.scales", model.features.vectors.scales);
  visit("word_vectors.rows", model.features.vectors.rows);
  visit("self_test.answers", model.self_test.answers);
}

// Lists are numbered in the order of their names, which may be too long to name a section.
std::string ListSection(size_t index) { return fmt::format("list.{}", index); }

// One model of a file: the sections whose names begin with `scope`.
absl::StatusOr<Model> ReadSections(const Container& container, const std::string& scope) {
  Model model;
  absl::Status status;
  const auto bytes_of = [&](const std::string& name) {
    const auto found = container.sections.find(scope + name);
    return found == container.sections.end() ? Array<char>() : found->second;
  };
  const auto text_of = [&](const std::string& name) {
    const Array<char> bytes = bytes_of(name);
    return std::string(bytes.begin(), bytes.end());
  };
  EachArray(model, [&]<class T>(const std::string& name, Array<T>& array) {
    const Array<char> bytes = bytes_of(name);
    if (bytes.size() % sizeof(T) != 0)
      status.Update(Invalid("the section {} ends inside a value", name));
    array = bytes.template As<T>(0, bytes.size() / sizeof(T));
  });
  CHAINTAG_TRY(status);

  const absl::StatusOr<Json> info = ParseJson(text_of("info"));
  CHAINTAG_TRY(At("the section info", info.status()));
  CHAINTAG_ASSIGN(model.info, InfoFromJson(*info));
  model.origin = text_of("origin");
  const absl::StatusOr<Json> origin = ParseJson(model.origin);
  if (!origin.ok() || !origin->is_object())
    return Invalid("the section origin is not a JSON object");
  model.self_test.sequences = text_of("self_test.sequences");
  model.splitting.chunk_rules = text_of("chunk_rules");
  model.phrases = text_of("phrases");
  model.features.text = text_of("template");
  CHAINTAG_ASSIGN(const Template lines, ParseTemplate(model.features.text, model.features.name));
  for (const std::string& name : lines.ListNames()) {
    std::string content = text_of(ListSection(model.features.lists.size()));
    model.features.lists[name] = std::move(content);
  }
  CHAINTAG_TRY(model.weights.Validate(model.info));
  return model;
}

// The inverse. `infos` keeps the text that is made here.
void AddSections(const Model& model, const std::string& scope, std::list<std::string>& infos,
                 std::vector<Section>& sections) {
  const auto add = [&](const std::string& name, std::string_view bytes) {
    if (!bytes.empty()) sections.emplace_back(scope + name, bytes);
  };
  add("info", infos.emplace_back(InfoToJson(model.info).dump()));
  add("origin", model.origin);
  add("template", model.features.text);
  add("self_test.sequences", model.self_test.sequences);
  add("chunk_rules", model.splitting.chunk_rules);
  add("phrases", model.phrases);
  size_t list = 0;
  for (const auto& [name, content] : model.features.lists) add(ListSection(list++), content);
  EachArray(model, [&](const std::string& name, const auto& array) {
    add(name, {reinterpret_cast<const char*>(array.data()), array.size_bytes()});
  });
}

std::vector<Section> AllSections(const Model& model, std::list<std::string>& infos) {
  std::vector<Section> sections;
  AddSections(model, "", infos, sections);
  for (const auto& [name, member] : kSplittingModels) {
    if (const auto& part = model.splitting.*member)
      AddSections(*part, name + std::string("."), infos, sections);
  }
  return sections;
}

// The oldest that has all that the model uses, so that a program which lacks a part refuses it.
uint64_t FormatVersionFor(const Model& model) {
  if (!model.phrases.empty() || model.features.vectors.dimension() != 0) return 2;
  const ModelInfo& info = model.info;
  const InputSpec& input = info.input;
  const Marking& marking = info.labels.marking();
  const bool has_new_marks =
      marking.scheme > Scheme::kBmes || marking.is_lower_case || marking.is_suffix;
  const bool has_new_reading =
      input.label_column.contains(',') || !input.token_column.empty() || !input.label_names.empty();
  return input.tokenizer > Tokenizer::kWords || input.splits_sentences || has_new_marks ||
                 has_new_reading
             ? 2
             : 1;
}

}  // namespace

absl::StatusOr<Model> ModelFrom(const Container& container) {
  CHAINTAG_ASSIGN(Model model, ReadSections(container, ""));
  model.checksum = container.checksum;
  for (const auto& [name, member] : kSplittingModels) {
    const std::string scope = name + std::string(".");
    if (!container.sections.contains(scope + "info")) continue;
    absl::StatusOr<Model> part = ReadSections(container, scope);
    CHAINTAG_TRY(At(name, part.status()));
    model.splitting.*member = std::make_shared<const Model>(*std::move(part));
  }
  return model;
}

absl::StatusOr<Model> ReadModel(const std::string& path) {
  CHAINTAG_ASSIGN(const Container container, ReadContainer(path));
  absl::StatusOr<Model> model = ModelFrom(container);
  CHAINTAG_TRY(At(path + ": the model is not valid", model.status()));
  return model;
}

absl::Status WriteModel(const Model& model, AtomicFile& file, const std::vector<Section>& further) {
  std::list<std::string> infos;
  std::vector<Section> sections = AllSections(model, infos);
  sections.insert(sections.end(), further.begin(), further.end());
  return WriteContainer(sections, FormatVersionFor(model), file);
}

size_t StoredSize(const Model& model) {
  std::list<std::string> infos;
  size_t size = 0;
  for (const auto& [name, bytes] : AllSections(model, infos)) size += bytes.size();
  return size;
}

absl::Status SaveModel(const Model& model, const std::string& path) {
  CHAINTAG_ASSIGN(AtomicFile file, AtomicFile::Create(path));
  return WriteModel(model, file);
}

}  // namespace chaintag
