"""Two other readings of a chat set, made by rule, so that the weights do not suit tidy chats and questions alone."""

import random
import re
from collections import Counter, defaultdict

from millpond.words import FUNCTION_WORDS, terms, words
from tests.benchmarks.datasets import Asked, DataSet

FILLERS = [
    "ok",
    "haha",
    "yeah",
    "lol",
    "oh nice",
    "hmm",
    "true",
    "wait",
    "right",
    "omg yes",
    "I see",
    "sure",
    "really?",
]


def bursty(chats):
    """Each sentence as a message of its own, among fillers.

    Of an evidence turn, the sentence that shares most words with the question and its answer becomes the evidence.
    """
    chance, records, pieces = random.Random(1), [], defaultdict(list)
    for record in chats.records:
        speaker, _, text = record["content"].partition(": ")
        messages = re.split(r"(?<=[.!?])\s+(?=[A-Z])", text) + chance.choices(FILLERS, k=chance.choice([0, 0, 1, 2]))
        for index, message in enumerate(messages):
            key, lane = f"{record['key']}/{index}", f"bursty {record['lane']}"
            records.append(record | {"lane": lane, "key": key, "content": f"{speaker}: {message}"})
            pieces[record["lane"], record["key"]].append(
                (key, {t for w, t in words(message) if w not in FUNCTION_WORDS})
            )
    questions = []
    for asked in chats.questions:
        wanted = set(terms(f"{asked.query} {asked.answer}"))
        evidence = {
            max(pieces[asked.lane, key], key=lambda piece: (len(piece[1] & wanted), len(piece[1])))[0]
            for key in asked.evidence
        }
        questions.append(Asked(f"bursty {asked.lane}", asked.query, evidence, asked.now))
    return DataSet(f"{chats.name} in bursts", records, questions)


def keywords(chats, count):
    """Up to three words of a record as the query, one of which no other record of its lane holds."""
    chance = random.Random(2)
    holders = Counter((record["lane"], term) for record in chats.records for term in set(terms(record["content"])))
    questions = []
    for record in chance.sample(chats.records, len(chats.records)):
        telling = {word: term for word, term in words(record["content"]) if word not in FUNCTION_WORDS}
        if only_here := [word for word, term in telling.items() if holders[record["lane"], term] == 1]:
            chosen = [chance.choice(only_here), *chance.choices(list(telling), k=chance.choice([0, 1, 2]))]
            questions.append(Asked(record["lane"], " ".join(dict.fromkeys(chosen)), {record["key"]}))
        if len(questions) == count:
            break
    return DataSet(f"{chats.name} by keywords", [], questions)
