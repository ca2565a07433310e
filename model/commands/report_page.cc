// The report of `eval` as one page, which needs no other file.
#include <absl/strings/str_replace.h>

#include <cmath>
#include <map>
#include <ranges>

#include "model/commands/eval_command.h"
#include "model/commands/report_text.h"

namespace chaintag {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>chaintag evaluation</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 1100px; margin: 0 auto; padding: 8px 20px 40px; }
h2 { margin: 32px 0 4px; font-size: 18px; }
p { margin: 4px 0 10px; }
.scroll { max-height: 80vh; overflow: auto; }
.pair { display: flex; flex-wrap: wrap; gap: 10px 40px; align-items: start; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 10px; border-bottom: 1px solid #8883; text-align: right; }
th:first-child, .list td, .list th { text-align: left; overflow-wrap: break-word; }
.list td:first-child { overflow-wrap: anywhere; }
thead th { position: sticky; top: 0; background: Canvas; }
.matrix td { min-width: 2.6em; padding: 3px; text-align: center; }
.matrix thead th { padding: 6px 3px; writing-mode: vertical-rl; }
svg { width: 360px; max-width: 100%; font-size: 11px; fill: currentColor; }
input { width: 24em; max-width: 100%; margin-bottom: 8px; padding: 5px 8px; font: inherit; }
</style>
<h1>chaintag evaluation</h1>
)";

constexpr std::string_view kFilter = R"(<script>
for (const box of document.querySelectorAll('input')) {
  box.addEventListener('input', () => {
    const words = box.value.toLowerCase().split(' ');
    for (const row of box.nextElementSibling.querySelectorAll('tbody tr'))
      row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
  });
}
</script>
)";

std::string Escaped(const std::string& text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string Percent(double share) { return fmt::format("{:.2f}%", 100 * share); }

// The headings and the rows are markup.
std::string Table(std::string_view kind, std::string_view headings, std::string_view rows) {
  return fmt::format(
      R"(<div class="scroll"><table class="{}"><thead><tr>{}<tbody>{}</table></div>)", kind,
      headings, rows);
}

std::string Scores(std::string_view noun, const Json& by_name) {
  std::string rows;
  for (const auto& [name, row] : by_name.items())
    rows +=
        fmt::format("<tr><th>{}<td>{}<td>{}<td>{}<td>{}", Escaped(name), Percent(row["precision"]),
                    Percent(row["recall"]), Percent(row["f1"]), row["support"].get<size_t>());
  return Table("scores", fmt::format("<th>{}<th>Precision<th>Recall<th>F1<th>Known", noun), rows);
}

std::string Matrix(const Json& report) {
  constexpr size_t kMostLabels = 40;
  std::map<std::pair<std::string, std::string>, size_t> counts;
  std::map<std::string, size_t> errors;
  for (const auto& [name, row] : report["labels"].items()) {
    counts[{name, name}] = std::lround(row["recall"].get<double>() * row["support"].get<double>());
    errors[name] = 0;
  }
  for (const Json& each : report["confusions"]) {
    const size_t count =
        counts[{each["known"].get<std::string>(), each["predicted"].get<std::string>()}] =
            each["count"];
    errors[each["known"]] += count;
    errors[each["predicted"]] += count;
  }
  auto names = errors | std::views::keys | std::ranges::to<std::vector>();
  std::ranges::stable_sort(names, std::greater(),
                           [&](const std::string& name) { return errors[name]; });
  names.resize(std::min(names.size(), kMostLabels));
  std::ranges::sort(names);
  std::string headings = "<th>";
  std::string rows;
  for (const std::string& known : names) {
    headings += "<th>" + Escaped(known);
    rows += "<tr><th>" + Escaped(known);
    const double support = report["labels"][known]["support"];
    for (const std::string& predicted : names) {
      const size_t count = counts[{known, predicted}];
      rows += count == 0
                  ? "<td>"
                  : fmt::format(R"html(<td style="background: rgb({} / {:.2f})">{})html",
                                known == predicted ? "61 130 214" : "232 90 12",
                                0.7 * std::sqrt(static_cast<double>(count) / support), count);
    }
  }
  return fmt::format(
      "<h2>Confusions</h2><p>A row for each known label, and a column for each of ours{}.</p>{}",
      errors.size() > kMostLabels ? fmt::format(": the {} with the most errors", kMostLabels) : "",
      Table("matrix", headings, rows));
}

// Both axes end at 1. With `has_diagonal` they start at 0, and otherwise the upright one starts
// near its lowest point.
std::string Chart(const Json& points, const char* x, const char* y, bool has_diagonal) {
  double lowest = has_diagonal ? 0 : 0.95;
  for (const Json& point : points)
    lowest = std::min(lowest, std::floor(20 * point[y].get<double>()) / 20);
  std::string line;
  std::string dots;
  for (const Json& point : points) {
    const double across = 50 + 290 * point[x].get<double>();
    const double down = 10 + 250 * (1 - point[y].get<double>()) / (1 - lowest);
    line += fmt::format("{:.1f},{:.1f} ", across, down);
    dots += fmt::format(
        R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="#3d82d6"><title>confidence {:.2f}: {} {}</title></circle>)",
        across, down, point["confidence"].get<double>(), y, Percent(point[y]));
  }
  return fmt::format(R"html(<svg viewBox="0 0 360 300" role="img" aria-label="{1} against {0}">
<path d="M50 10V260H340{2}" fill="none" stroke="#888"/><polyline points="{3}" fill="none" stroke="#3d82d6" stroke-width="2"/>{4}
<g text-anchor="end"><text x="45" y="14">100%</text><text x="45" y="263">{5:.0f}%</text></g>
<g text-anchor="middle"><text x="50" y="276">0%</text><text x="340" y="276">100%</text><text x="195" y="290">{0}</text>
<text transform="translate(25 135) rotate(-90)">{1}</text></g></svg>)html",
                     x, y, has_diagonal ? "M50 260L340 10" : "", line, dots, 100 * lowest);
}

std::string Calibration(const Json& report) {
  std::string rows;
  for (const Json& bin : report["calibration"])
    rows += fmt::format("<tr><td>{}<td>{}<td>{}", Percent(bin["confidence"]),
                        Percent(bin["accuracy"]), bin["positions"].get<size_t>());
  return fmt::format(
      R"(<h2>Calibration</h2><p>On the diagonal, labels are right as often as their confidence says. It is off by {} on average.</p><div class="pair">{}{}</div>)",
      Percent(report["calibration_error"]),
      Chart(report["calibration"], "confidence", "accuracy", true),
      Table("calibration", "<th>Confidence<th>Accuracy<th>Positions", rows));
}

std::string Thresholds(const Json& report) {
  const Json& all = report["thresholds"];
  std::string rows;
  for (const size_t hundredths : {0, 30, 50, 60, 70, 80, 90, 95, 98, 99}) {
    if (hundredths >= all.size()) break;
    const Json& each = all[hundredths];
    rows += fmt::format("<tr><td>{:.2f}<td>{}<td>{}", each["confidence"].get<double>(),
                        Percent(each["precision"]), Percent(each["coverage"]));
  }
  return fmt::format(
      R"(<h2>Choosing a threshold</h2><p>If you keep only the {} of some confidence or more: how many of those are right, and how many of ours are kept.</p><div class="pair">{}{}</div>)",
      report["thresholds_of"].get<std::string>(), Chart(all, "coverage", "precision", false),
      Table("thresholds", "<th>Threshold<th>Precision<th>Coverage", rows));
}

std::string List(std::string_view heading, const Json& mistakes) {
  constexpr size_t kMostRows = 3'000;
  if (mistakes.empty()) return fmt::format("<h2>{}</h2><p>None.</p>", heading);
  std::string rows;
  for (size_t index = 0; index < std::min(kMostRows, mistakes.size()); ++index) {
    const Json& each = mistakes[index];
    const std::string file = each["file"];
    rows += fmt::format(
        R"(<tr><td dir="auto">{}<mark>{}</mark>{} <td>{} <td>{} <td>{} <td title="{}">{}:{})",
        Escaped(each["before"]), Escaped(each["token"]), Escaped(each["after"]),
        Escaped(each["known"]), Escaped(each["predicted"]), Percent(each["confidence"]),
        Escaped(file), Escaped(file.substr(file.rfind('/') + 1)), each["line"].get<size_t>());
  }
  return fmt::format(
      R"(<h2>{}</h2><p>{}</p><input type="search" aria-label="Filter" placeholder="Filter by words or labels">{})",
      heading,
      mistakes.size() > kMostRows ? fmt::format("The surest {} of {}.", kMostRows, mistakes.size())
                                  : fmt::format("All {}, the surest first.", mistakes.size()),
      Table("list", "<th>In context<th>Known<th>Predicted<th>Confidence<th>Line", rows));
}

}  // namespace

std::string ReportPage(const Json& report) {
  std::string page(kHead);
  page += fmt::format(
      "<p>{} of {} are right, and {} of {}.{}</p>", Percent(report["accuracy"]),
      Counted(report["positions"], "label"), Percent(report["sequence_accuracy"]),
      Counted(report["sequences"], "sequence"),
      report.contains("f1") ? fmt::format(" Span F1 is {}.", Percent(report["f1"])) : "");
  if (report.contains("against"))
    page += fmt::format("<p>{}.</p>", Escaped(VerdictOf(report["against"])));
  page +=
      fmt::format(R"(<h2>Scores</h2><div class="pair">{}{}</div>)",
                  report.contains("span_types") ? Scores("Span type", report["span_types"]) : "",
                  Scores("Label", report["labels"]));
  page += Matrix(report) + Calibration(report) + Thresholds(report) +
          List("Mistakes", report["mistakes"]);
  if (report.contains("against"))
    page += List("Fixed", report["against"]["fixed"]) + List("Broken", report["against"]["broken"]);
  return page.append(kFilter);
}

}  // namespace chaintag
