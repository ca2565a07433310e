"""Writes a folder of first inputs for each fuzz target: seeds.py FOLDER"""

import gzip
import json
import struct
import sys
from pathlib import Path

from chaintag._wire import TagRequest
from support.programs import ROOT, chaintag, from_jsonl, write

MODELS = sorted((ROOT / "tests/store/v1").glob("*.ctag"))
CASES = {path.stem: from_jsonl(path.with_suffix(".jsonl").read_text())[0] for path in MODELS}
for case in CASES.values():
    del case["expected"]
OPTIONS = {
    "confidence": True,
    "marginals": True,
    "edge_marginals": True,
    "explain": True,
    "nbest": 2,
}
PATTERNS = 'u:%x[-1,0]/%X[@1,1]\n*:%t[0,0,"^\\u\\l*.?$"]\nu%M[1,0,"\\D\\w*"]\nb\n'
TREEBANK = "# text = Del ab don't.\n" + "".join(
    f"{row}\t_\tO" + "\t_" * 5 + ("\tSpaceAfter=No\n" if "don" in row else "\t_\n")
    for row in ("1-2\tDel", "1\tDe", "2\tel", "3\tab", "4-5\tdon't", "4\tdo", "5\tn't", "6\t.")
)
SPAN = {"start": 0, "end": 3, "text": "Ada", "labels": ["P"]}
DATA = {
    "columns": [
        "# a = b\nAda\tB-PER\nran\tO\n\n北\t?\n",
        "#\tx\n1\tAda\t_\tB-PER\n2-3\tx\t_\tO\n2\tran\t_\tO\n",
        "-DOCSTART-\n\nAda 1.5 B-PER\nran 2 O|B-LOC\n",
    ],
    "conllu": ["# text\n1-2\tab" + "\t_" * 8 + "\n1\tAda\t_\tO" + "\t_" * 6 + "\n\n", TREEBANK],
    "iob2": ["# id\n1\tAda\tB-PER\t-\t-\n2\tran\tO\t-\t-\n\n"],
    "crfsuite": ["@weight:2\nO\tw\\:Ada\tlen:2.5\nB-PER\tw=\\\\\n\nO\tx\n"],
    "jsonl": [
        json.dumps(case | {"id": 1, "labels": ["O", None, ["O", "B-PER"]], "weight": 2})
        for case in CASES.values()
    ]
    + [json.dumps(case) for case in CASES.values()]
    + [json.dumps([{"id": 2**64, "words": ["\ud83d"], "ner_tags": [1]}] * 2, indent=1)]
    + [json.dumps([["Ada", {"entities": [[0, 3, "P"]]}]])]
    + [json.dumps([{"data": {"t": "Ada"}, "annotations": [{"result": [{"value": SPAN}]}]}])]
    + [json.dumps({"text": "🙂 Ada's 北京, x", "label": [[2, 5, "PER"], [8, 10, "LOC"]]})],
    "csv": [
        'T;;\n\nsentence_id;word;tag\n1;Ada;B-PER\n;"a;""";O\n2;;O\n',
        'id,text\n1,"Ada\nran"\n',
    ],
    "tagged": ["[Ada/B-PER 1/2/O]nt ran/O\n"],
    "xml": ['<?xml version="1.0"?><a><s><P>Ada</P> &amp; <ne type="L">北<b>京</b></ne></s></a>'],
    "brat": ["Ada ran\nto 北京\n\0T1\tP 0 3\tAda\nT2\tL 4 7;8 13\tx\nR1\tx\n"],
    "segmented": ["我们 明天 去\n学 e\u0301\n"],
    "text": ["Ada's 2.5 visit, (北京).\n\nZoë\n"],
}


def crfpp_binary():
    """The strings B and U:a, in a trie whose nodes lie 130 units apart."""
    units = {0: (1, 0)}
    bases = {b"": 1}
    for name, first_weight in ((b"B", 0), (b"U:a", 4)):
        for size in range(len(name)):
            base = bases[name[:size]]
            child = bases.setdefault(name[: size + 1], 1 + 130 * len(bases))
            units[base + name[size] + 1] = (child, base)
        units[child] = (-first_weight - 1, child)
    trie = b"".join(struct.pack("<iI", *units.get(i, (0, 0))) for i in range(max(units) + 1))
    lists = b"".join(struct.pack("<I", len(s)) + s for s in (b"X\0Y\0", b"U:%x[0,0]\0B\0"))
    return (
        struct.pack("<IidIII", 100, 0, 1, 6, 1, len(trie))
        + lists
        + trie
        + struct.pack("<6f", *range(6))
    )


def wapiti_model():
    def counted(strings):
        return "".join(f"{len(each)}:{each},\n" for each in strings)

    patterns = counted(PATTERNS.splitlines())
    names = f"#qrk#2\n{counted('XY')}#qrk#3\n{counted(['b', 'u:Ada/1', '*:true'])}"
    return f"#mdl#2#3\n#rdr#4/1/0\n{patterns}{names}0=0x1.8p-3\n5=1.5e-02\n9=-1\n"


def encodings(text):
    """The last byte chooses what the target does with the rest."""
    plain = text.encode()
    for last in (1, 2, 4, 8, 16, 24, 32, 40, 48, 128, 160):
        yield plain + bytes([last])
    yield gzip.compress(plain) + b"\1"
    yield text.encode("utf-16") + b"\1"


def requests():
    for name, case in CASES.items():
        yield {"model": name, "sequences": [case], "options": OPTIONS}
    sequence = {"text": "Ada ran", "labels": ["O", "O"], "id": "1"}
    yield {"model": "word", "sequences": [sequence], "options": {"score": True, "bias": {"O": 1}}}


def seeds(folder):
    chaintag("export", MODELS[1], folder / "crfsuite.model", "--to", "crfsuite")
    learned = folder / "learned.ctag"
    chaintag("train", "-", "--format", "conllu", "--sentences", "-m", learned, stdin=TREEBANK)
    models = [*MODELS, learned]
    crfpp_text = (
        "version: 100\ncost-factor: 1\nmaxid: 6\nxsize: 1\n\nX\nY\n\nU:%x[0,0]\nB\n\n0 B\n4 U:a\n\n"
    )
    tensor = {"name": "tokens", "datatype": "BYTES", "shape": [2], "data": ["Ada", "ran"]}
    lengths = {"name": "lengths", "datatype": "INT32", "shape": [1], "data": [2]}
    parts = {
        "columns": [{"values": ["1"]}],
        "features": [{"names": ["w:Ada"], "values": [2]}],
        "allowed": [{"labels": ["O"]}],
    }
    messages = [r for r in requests() if r["model"] in ("word", "char")]
    messages += [
        {"model": "template", "sequences": [{"tokens": ["Ada"], "columns": parts["columns"]}]},
        {"model": "crfsuite", "sequences": [{key: parts[key] for key in ("features", "allowed")}]},
        {"model": "vectors", "sequences": [{"vectors": [1, 2, 3, 4], "dimension": 2}]},
    ]
    # A ModelInferRequest for the model "word", with a raw tensor of one token.
    infer = b"\n\x04word*\x12\n\x06tokens\x12\x05BYTES\x1a\x01\x01:\x07\x03\0\0\0Ada"
    return {
        name: [x for text in texts for x in encodings(text)] for name, texts in DATA.items()
    } | {
        "model": [path.read_bytes() for path in models],
        "import-crfsuite": [(folder / "crfsuite.model").read_bytes()],
        "import-crfpp": [crfpp_binary(), crfpp_text + "0.5\n" * 6],
        "import-wapiti": [wapiti_model()],
        "import-json": [chaintag("export", path, "--to", "json").stdout for path in models],
        "template": [chaintag("preset", name).stdout for name in ("word", "char")]
        + ["U%n[-1,1]%x[@-1,0|class]\nB%x[1,0|ngrams 2]\nU%w[2,0|ascii-lower]\nB\n"],
        "wapiti-patterns": [PATTERNS],
        "json-request": [*map(json.dumps, requests()), json.dumps({"inputs": [tensor, lengths]})],
        "proto-request": [*(TagRequest(**each).SerializeToString() for each in messages), infer],
    }


if __name__ == "__main__":
    root = Path(sys.argv[1])
    root.mkdir(exist_ok=True)
    for target, inputs in seeds(root).items():
        for index, content in enumerate(inputs):
            write(root / target / f"seed-{index}", content)
