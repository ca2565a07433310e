"""Mixed calls, slow readers, reloads and cancellations for a long time. It is run by name:

tests/run.sh tests/server/soak.py -s
"""

import itertools
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

from support.programs import EXAMPLES, tag_json, train, write
from support.serving import request_for
from support.slow_readers import Http2Call

SECONDS = float(os.environ.get("SOAK_SECONDS", 1200))
BUDGET = 256 << 20
WORDS = (EXAMPLES / "entities/sentences.txt").read_text().split()


def test_memory_stays_flat_and_every_answer_is_right(tmp_path, model, serve):
    rng = random.Random(0)
    # Thousands of new words, so that the word memory fills and is emptied.
    texts = [
        " ".join(
            rng.choice([word, word, f"{word}{rng.random():.5f}"])
            for word in rng.choices(WORDS, k=n)
        )
        for n in [1, 5, 20, 60, 2000] * 100
    ]
    versions, expected = [], {}
    for l2 in (0.1, 10):
        train(model, EXAMPLES / "entities/train.txt", "--l2", l2)
        versions.append(model.read_bytes())
        # Bytes 24 to 31 of the file are its checksum.
        expected[versions[-1][24:32][::-1].hex()] = [
            (each["labels"], each["log_probability"])
            for each in tag_json(model, [{"text": text} for text in texts], "--confidence")
        ]
    flags = ["--watch-interval", 0.05, "--threads", 2, "--max-memory", BUDGET]
    server = serve("--models", model, *flags)
    end = time.monotonic() + SECONDS

    def call(seed):
        rng = random.Random(seed)
        count = 0
        while time.monotonic() < end:
            chosen = rng.sample(range(len(texts)), rng.choice([1, 1, 8]))
            options = {"confidence": True} | rng.choice([{}, {"nbest": 3}, {"marginals": True}])
            request = request_for(*(texts[i] for i in chosen), **options)
            if count % 3 == 0:
                body = {"sequences": [{"text": texts[i]} for i in chosen], "options": options}
                reply = server.http("/v1/tag", body)[1]
                checksum = reply["checksum"]
                found = [(r["labels"], r["log_probability"]) for r in reply["results"]]
            else:
                if count % 3 == 1:
                    reply = server.tag(request)
                elif count % 2 == 0 and request.ByteSize() < 60_000:
                    reply = Http2Call(server, request).result()
                else:
                    reply = next(server.stream(iter([request])))
                checksum = reply.checksum
                found = [(list(r.labels), r.log_probability) for r in reply.results]
            assert found == [expected[checksum][i] for i in chosen]
            abandoned = (
                server.tag.future(request) if count % 2 else server.stream(iter([request] * 3))
            )
            time.sleep(rng.uniform(0, 0.002))
            abandoned.cancel()
            time.sleep(0.03)
            count += 1
        return count

    sizes = []
    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call, seed) for seed in range(3)]
        for content in itertools.cycle([versions[0], versions[0][:-9], versions[1]]):
            if any(caller.done() for caller in callers):
                break
            write(model, content)
            time.sleep(SECONDS / 600)
            sizes.append(server.memory())
        calls = sum(caller.result() for caller in callers)
    quarters = [max(sizes[i * len(sizes) // 4 : (i + 1) * len(sizes) // 4]) >> 20 for i in range(4)]
    print(
        f"{calls} calls, as many cancelled, {len(sizes)} reloads; peak MiB by quarter: {quarters}"
    )
    assert quarters[3] < 1.2 * quarters[1] and max(sizes) < BUDGET
