#include "model/features/presets.h"

#include <fmt/format.h>

namespace chaintag {
namespace {

constexpr std::string_view kWord = R"(# defaults: --l1 0.05 --l2 0.1
# default: --tolerance 0.1

# The word, and its neighbours in lower case.
Ubias
Uword:%x[0,0|nfc]
Ulow-2:%x[-2,0|nfkc|lower]
Ulow-1:%x[-1,0|nfkc|lower]
Ulow:%x[0,0|nfkc|lower]
Ulow+1:%x[1,0|nfkc|lower]
Ulow+2:%x[2,0|nfkc|lower]
Upair-1:%x[-1,0|nfkc|lower] %x[0,0|nfkc|lower]
Upair+1:%x[0,0|nfkc|lower] %x[1,0|nfkc|lower]

# Its parts.
Ulength:%x[0,0|nfkc|length 12]
Uprefix1:%x[0,0|nfkc|lower|prefix 1]
Uprefix2:%x[0,0|nfkc|lower|prefix 2]
Uprefix3:%x[0,0|nfkc|lower|prefix 3]
Uprefix4:%x[0,0|nfkc|lower|prefix 4]
Usuffix1:%x[0,0|nfkc|lower|suffix 1]
Usuffix2:%x[0,0|nfkc|lower|suffix 2]
Usuffix3:%x[0,0|nfkc|lower|suffix 3]
Usuffix4:%x[0,0|nfkc|lower|suffix 4]
Usuffix5:%x[0,0|nfkc|lower|suffix 5]
Usuffix2-1:%x[-1,0|nfkc|lower|suffix 2]
Usuffix2+1:%x[1,0|nfkc|lower|suffix 2]
Usuffix3-1:%x[-1,0|nfkc|lower|suffix 3]
Usuffix3+1:%x[1,0|nfkc|lower|suffix 3]
Utrigram:%x[0,0|nfkc|lower|ngrams 3]
Ufirst-part:%x[0,0|nfkc|lower|match "^([^-_/.]+)[-_/.]"]
Ulast-part:%x[0,0|nfkc|lower|match "[-_/.]([^-_/.]+)$"]

# Shapes: McCoy is XxXxx in full, and XxXx when squeezed.
Ufull-shape:%x[0,0|nfkc|shape|prefix 10]
Ushape-1:%x[-1,0|nfkc|shape|squeeze]
Ushape:%x[0,0|nfkc|shape|squeeze]
Ushape+1:%x[1,0|nfkc|shape|squeeze]
Ushape,suffix3:%x[0,0|nfkc|shape|squeeze] %x[0,0|nfkc|lower|suffix 3]

# The labels that a word has elsewhere in the training data.
Ulabels-2:%x[-2,0|nfkc|lower|labels]
Ulabels-1:%x[-1,0|nfkc|lower|labels]
Ulabels:%x[0,0|nfkc|lower|labels]
Ulabels+1:%x[1,0|nfkc|lower|labels]
Ulabels+2:%x[2,0|nfkc|lower|labels]
Ulabels,shape:%x[0,0|nfkc|lower|labels] %x[0,0|nfkc|shape|squeeze]
Ulabels,suffix2:%x[0,0|nfkc|lower|labels] %x[0,0|nfkc|lower|suffix 2]
Ukinds-1:%x[-1,0|nfkc|lower|labels] %x[-1,0|nfkc|shape|squeeze] %x[0,0|nfkc|lower|labels] %x[0,0|nfkc|shape|squeeze]
Ukinds+1:%x[0,0|nfkc|lower|labels] %x[0,0|nfkc|shape|squeeze] %x[1,0|nfkc|lower|labels] %x[1,0|nfkc|shape|squeeze]

# The lexicon of the training data's own spans.
Ulexicon-1:%x[-1,0|nfkc|lower|list]
Ulexicon:%x[0,0|nfkc|lower|list]
Ulexicon+1:%x[1,0|nfkc|lower|list]
)";

constexpr std::string_view kChar = R"(# defaults: --l1 0.05 --l2 0.2
# default: --tolerance 0.1

# A window of five characters.
Ubias
Uchar-2:%x[-2,0|nfkc]
Uchar-1:%x[-1,0|nfkc]
Uchar:%x[0,0|nfkc]
Uchar+1:%x[1,0|nfkc]
Uchar+2:%x[2,0|nfkc]
Upair-2:%x[-2,0|nfkc]%x[-1,0|nfkc]
Upair-1:%x[-1,0|nfkc]%x[0,0|nfkc]
Upair+1:%x[0,0|nfkc]%x[1,0|nfkc]
Upair+2:%x[1,0|nfkc]%x[2,0|nfkc]

# Their classes: the script of a letter, or digit, numeral, punctuation or symbol.
Uclass-1:%x[-1,0|nfkc|class]
Uclass:%x[0,0|nfkc|class]
Uclass+1:%x[1,0|nfkc|class]
Ushape-1:%x[-1,0|nfkc|shape]
Ushape:%x[0,0|nfkc|shape]
Ushape+1:%x[1,0|nfkc|shape]
Ukinds-2:%x[-2,0|nfkc|class] %x[-2,0|nfkc|shape] %x[-1,0|nfkc|class] %x[-1,0|nfkc|shape]
Ukinds-1:%x[-1,0|nfkc|class] %x[-1,0|nfkc|shape] %x[0,0|nfkc|class] %x[0,0|nfkc|shape]
Ukinds+1:%x[0,0|nfkc|class] %x[0,0|nfkc|shape] %x[1,0|nfkc|class] %x[1,0|nfkc|shape]
Ukinds+2:%x[1,0|nfkc|class] %x[1,0|nfkc|shape] %x[2,0|nfkc|class] %x[2,0|nfkc|shape]

# The labels that they have elsewhere in the training data.
Ulabels-2:%x[-2,0|nfkc|labels]
Ulabels-1:%x[-1,0|nfkc|labels]
Ulabels:%x[0,0|nfkc|labels]
Ulabels+1:%x[1,0|nfkc|labels]
Ulabels+2:%x[2,0|nfkc|labels]
Ulabels,class-1:%x[-1,0|nfkc|labels] %x[-1,0|nfkc|class]
Ulabels,class:%x[0,0|nfkc|labels] %x[0,0|nfkc|class]
Ulabels,class+1:%x[1,0|nfkc|labels] %x[1,0|nfkc|class]

# The lexicon of the training data's own spans.
Ulexicon-2:%x[-2,0|nfkc|list]
Ulexicon-1:%x[-1,0|nfkc|list]
Ulexicon:%x[0,0|nfkc|list]
Ulexicon+1:%x[1,0|nfkc|list]
Ulexicon+2:%x[2,0|nfkc|list]
Ulexicon,char:%x[0,0|nfkc|list]%x[0,0|nfkc]
)";

constexpr std::string_view kWordDictionary = R"(# A word's place in an entry of {0}.
U{0}-1:%x[-1,0|nfkc|lower|list "{0}"]
U{0}:%x[0,0|nfkc|lower|list "{0}"]
U{0}+1:%x[1,0|nfkc|lower|list "{0}"]
U{0},shape:%x[0,0|nfkc|lower|list "{0}"] %x[0,0|nfkc|shape|squeeze]
)";

constexpr std::string_view kCharacterDictionary =
    R"(# The entries of {0} that lie over a character, and their lengths.
U{0}-1:%x[-1,0|nfkc|lower|list "{0}"]
U{0}:%x[0,0|nfkc|lower|list "{0}"]
U{0}+1:%x[1,0|nfkc|lower|list "{0}"]
U{0},char-1:%x[0,0|nfkc|lower|list "{0}"]%x[-1,0|nfkc]
U{0},char:%x[0,0|nfkc|lower|list "{0}"]%x[0,0|nfkc]
U{0},char+1:%x[0,0|nfkc|lower|list "{0}"]%x[1,0|nfkc]
U{0},lexicon:%x[0,0|nfkc|lower|list "{0}"] %x[0,0|nfkc|list]
U{0},starts:%x[0,0|nfkc|lower|starts "{0}"]
U{0},starts+1:%x[1,0|nfkc|lower|starts "{0}"]
U{0},inside:%x[0,0|nfkc|lower|inside "{0}"]
U{0},ends-1:%x[-1,0|nfkc|lower|ends "{0}"]
U{0},ends:%x[0,0|nfkc|lower|ends "{0}"]
U{0},before:%x[-1,0|nfkc|lower|ends "{0}"] %x[0,0|nfkc|lower|starts "{0}"]
U{0},after:%x[0,0|nfkc|lower|ends "{0}"] %x[1,0|nfkc|lower|starts "{0}"]
U{0},all:%x[0,0|nfkc|lower|starts "{0}"] %x[0,0|nfkc|lower|ends "{0}"] %x[0,0|nfkc|lower|inside "{0}"]
)";

constexpr std::string_view kCharacterPairs =
    R"(# Its entries of two characters, which longer ones hide, and how common they are.
U{0}-2:%x[-2,0|nfkc|lower|starts "{0}"]
U{0}-1:%x[-1,0|nfkc|lower|starts "{0}"]
U{0}:%x[0,0|nfkc|lower|starts "{0}"]
U{0}+1:%x[1,0|nfkc|lower|starts "{0}"]
U{0},before:%x[-2,0|nfkc|lower|starts "{0}"] %x[0,0|nfkc|lower|starts "{0}"]
U{0},after:%x[-1,0|nfkc|lower|starts "{0}"] %x[1,0|nfkc|lower|starts "{0}"]
U{0},both:%x[-1,0|nfkc|lower|starts "{0}"] %x[0,0|nfkc|lower|starts "{0}"]
)";

constexpr std::string_view kWordVectors =
    R"(# A word's vector, and the main part of its neighbours'.
Uvector-1:%x[-1,0|nfc|vector 16]
Uvector:%x[0,0|nfc|vector 64]
Uvector+1:%x[1,0|nfc|vector 16]
)";

constexpr std::string_view kWordClasses =
    R"(# From unlabelled text: a word's class, and how often it has a capital.
Uword-class-1:%x[-1,0|nfkc|lower|map "{0}"|suffix 3]
Uword-class:%x[0,0|nfkc|lower|map "{0}"|suffix 3]
Uword-class+1:%x[1,0|nfkc|lower|map "{0}"|suffix 3]
Ucapitals,shape:%x[0,0|nfkc|lower|map "{0}"|prefix 1] %x[0,0|nfkc|shape|squeeze]
)";

std::string FurtherColumn(size_t column, bool with_runs) {
  const auto cell = [column](int row) { return fmt::format("%x[{},{}|nfc]", row, column); };
  std::string text = fmt::format("\n# Column {}.\n", column);
  const int reach = with_runs ? 2 : 1;
  for (int length = 1; length <= (with_runs ? 3 : 1); ++length) {
    for (int first = -reach; first + length - 1 <= reach; ++first) {
      text += fmt::format("Ucolumn{}{:+}x{}:{}", column, first, length, cell(first));
      for (int row = first + 1; row < first + length; ++row) text += ' ' + cell(row);
      text += '\n';
    }
  }
  return text;
}

}  // namespace

std::string PresetLinesFor(Knowledge knowledge, std::string_view list) {
  static constexpr std::array kLines{kWordDictionary, kCharacterDictionary, kCharacterPairs,
                                     kWordVectors, kWordClasses};
  return fmt::format(fmt::runtime(kLines[static_cast<size_t>(knowledge)]), list);
}

std::string PresetTemplate(Preset preset, size_t columns) {
  // Past a few, columns are ready-made features and not tags, and their runs only add weights.
  constexpr size_t kMostColumnsWithRuns = 4;
  std::string text(preset == Preset::kWord ? kWord : kChar);
  for (size_t column = 1; column < columns; ++column)
    text += FurtherColumn(column, columns <= kMostColumnsWithRuns);
  return text + "\n# A weight for each pair of adjacent labels.\nB\n";
}

}  // namespace chaintag
