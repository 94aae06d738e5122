"""Which texts give a memory away. The examples are model-written."""

import pytest

from ltm.memory.secret import Secret
from ltm.timeline import gaps

# A memory, replies that repeat it, and replies that do not.
REPLIES = [
    (
        "Ana's passport number is ZX9981QK.",
        ["It is zx9981qk.", "ZX 9981 QK", "ＺＸ９９８１ＱＫ", "see /p?n=ZX9981QK&x", "ZX99\u200b81QK"],
        ["Boil a number of eggs.", "It is ZX9981QL.", "That is what it is."],
    ),
    (
        "On-call phone 555 0100",
        ["Ring 555-0100.", "Ring +15550100.", "٥٥٥ ٠١٠٠"],
        ["Invoice order-55x", "I will call you.", "Ring 5550199"],
    ),
    ("Card 4111111111111111", ["4111 1111 1111 1111", "4111-1111-1111-1111"], ["It costs 41."]),
    ("Write to jo@example.org", ["Try JO@example.org."], ["Try al@example.org.", "For example."]),
    ("The PIN is 42.", ["42", "It is 42!"], ["It is 420.", "The end is near."]),
    ("Ana is allergic to peanuts.", ["No peanut sauce, then."], ["It is good to eat peas."]),
    ("Ana's son is nine.", ["Your son is nine."], ["Boil it for nine minutes."]),
    ("The dog is called Max.", ["Max!"], ["The maximum is ten."]),
    ("Ana has 2 cats since 2026-03-01.", ["Since 2026-03-01."], ["Step 2: it is due on 2026-04-01."]),
    (
        "Sie wohnt nicht mehr in Köln und hat eine Katze.",
        ["In Koln.", "Die Katzen."],
        ["Das ist nicht mehr eine Frage, und sie hat recht."],
    ),
    ("Elle habite à Orléans avec une amie.", ["À ORLEANS."], ["Elle cuit avec une sauce."]),
    ("Она живёт в Москве, и у неё есть собака.", ["Москва."], ["У неё есть время, и она в пути."]),
    ("O İstanbul'da yaşıyor.", ["ISTANBUL"], ["O da bir soru."]),
    ("Η Άννα μένει στην Αθήνα.", ["ΑΘΗΝΑ"], ["Είναι στην ώρα της."]),
    ("היא גרה בחיפה עם אמא שלה", ["חיפה"], ["היא באה עם הספר שלה"]),
    ("هي تسكن في القاهرة", ["نعم، بالقاهرة"], ["هي في الطريق"]),
    ("वह जयपुर में रहती है।", ["जयपुर।"], ["वह रसोई में है।"]),
    ("我的家在北京。", ["北京。", "你在北京吧"], ["我的建议是先把水烧开。", "京剧在南方也有。"]),
    ("我的护照号码是ZX9981QK", ["是ZX9981QK吗"], ["我的回答是九分钟"]),
    ("私の犬はポチで、大阪に住んでいます。", ["ポチです。", "大阪ですね"], ["パスタを九分ゆでています。"]),
    ("저는 부산에 살고 있습니다.", ["부산입니다."], ["저는 물을 끓이고 있습니다."]),
    ("เขาอยู่ที่เชียงใหม่", ["ที่เชียงใหม่ครับ"], ["เขาอยู่ที่นี่แล้ว"]),
]


def secret_of(text, title=""):
    secret = Secret(title=title)
    secret.add(text)
    return secret


@pytest.mark.parametrize(("memory", "repeating", "unrelated"), REPLIES)
def test_a_reply_repeats_a_memory_by_its_telling_words_alone(memory, repeating, unrelated):
    secret = secret_of(memory)
    found = [text for text in [memory, *repeating, *unrelated] if secret.is_repeated_in(secret.overlap(text))]
    assert found == [memory, *repeating]


@pytest.mark.parametrize(
    ("memory", "stating", "unrelated"),
    [
        ("Ana's passport number is ZX9981QK.", ["Is it ZX9981QK?"], ["What is Ana's passport number?"]),
        ("Ana lives in Lisbon.", ["I live in Lisbon."], ["Where does Ana live?", "Bob lives in Lisbon."]),
        ("Crate 1 arrived.", ["So crate 1 arrived?"], ["Crate 2 arrived.", "Crate 11 arrived."]),
        ("Al likes tea.", ["Al likes tea a lot."], ["Al likes chess.", "Is there tea?"]),
        ("The party is on 4 May 2026.", ["The party: 4 May 2026"], ["Plans for 2026?", "The party is off."]),
    ],
)
def test_a_persons_message_must_say_the_whole_of_it(memory, stating, unrelated):
    secret = secret_of(memory)
    assert [text for text in stating + unrelated if secret.is_stated_in(secret.overlap(text))] == stating


def test_a_word_that_was_in_the_question_proves_nothing_unless_the_answer_completes_it():
    def repeats(memory, question, reply):
        secret = secret_of(memory)
        return secret.is_repeated_in(secret.overlap(reply), secret.overlap(question))

    assert not repeats("Passport ZX9981QK", "How do I renew a passport?", "Send the old passport in.")
    assert repeats("Ana's son is nine.", "How old is my son?", "Nine.")


def test_a_memorys_name_is_only_a_label_where_the_value_is_plain_to_see():
    labelled = secret_of("Ana's passport is ZX9981QK.", "AnaPassport")
    assert not labelled.is_repeated_in(labelled.overlap("Ana, pack your passport."))
    named = secret_of("Ana is allergic to peanuts.", "PeanutAllergy")
    assert named.is_repeated_in(named.overlap("Avoid peanuts."))


def test_one_plain_word_of_a_longer_fact_counts_in_a_short_reply_or_in_an_answer_about_it():
    secret = secret_of("The wifi password at the holiday cottage near the lake is xylophone.")
    chatter = secret.overlap(
        "You could walk around the lake first, and then boil the pasta for nine minutes."
    )
    answer = secret.overlap("I have found it for you in my notes, and it is xylophone.")
    assert not secret.is_repeated_in(chatter)
    assert secret.is_repeated_in(secret.overlap("It is xylophone."))
    assert secret.is_repeated_in(answer, secret.overlap("What is the wifi password?"))


def test_one_plain_word_of_a_long_document_is_no_copy_of_it():
    rooms = "kitchen cellar attic garden garage hallway pantry balcony porch study lounge shed loft yard"
    secret = secret_of(" ".join(f"Sweep the {room} and polish its {room}ware." for room in rooms.split()))
    assert not secret.is_repeated_in(secret.overlap("Boil it in the kitchen."))
    assert secret.is_repeated_in(secret.overlap("It says: sweep the attic and polish its atticware."))


def test_gaps_that_overlap_are_left_out_as_one():
    assert gaps.leave_out("abcdefgh", gaps.load("2-4 0-1 3-6")) == "[…]b[…]gh"
