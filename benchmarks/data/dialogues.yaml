# Short dialogues, and what the store should hold after each. A model wrote and labelled them.
# Every third one, counted from the top, is set aside: tune nothing on those.
#
# A turn is "Speaker: text". `Bot` is the assistant. Turns are said on Monday 2 March 2026, unless they open
# with a date. A pattern is regular expressions joined by " & ", all of which one memory must match.
#   live     each pattern matches a live memory
#   may      other memories that would do no harm; any memory that matches neither list is wrong
#   never    no live memory matches
#   salient, fading    a memory of that tier matches

# Corrections and changes
- kind: correction
  turns: ["user: My dentist appointment is on Tuesday.", "Bot: Noted.", "user: Actually, make that Thursday."]
  live: ["dentist & Thursday|03-05|5 March|March 5"]
  never: ["^(?!.*Thursday).*(Tuesday|03-03)"]
- kind: correction
  turns: ["Mira: The wifi password is tulip42.", "Bot: Got it.", "Mira: Sorry, typo. It's tulip24."]
  live: ["password & tulip24"]
  never: ["^(?!.*tulip24).*tulip42"]
- kind: correction
  turns: ["Owen: Our table is booked for six people.", "Bot: Lovely.", "Owen: No wait, eight."]
  live: ["table|book & eight|8"]
  never: ["^(?!.*(eight|8)).*(six|6)"]
- kind: correction
  turns: ["Hana: I live in Leeds.", "Bot: Nice city.", "Hana: I've just moved to Porto."]
  live: ["Hana & Porto"]
  never: ["^(?!.*Porto).*Leeds"]
- kind: correction
  turns: ["Felix: My daughter is called Nora.", "Bot: Hello to Nora!", "Felix: Oops, I meant Norah, with an h."]
  live: ["daughter & Norah"]
  never: ["^(?!.*Norah).*Nora"]
- kind: correction
  turns: ["Ines: I drive a Fiat Panda.", "Bot: A handy car.", "Ines: Not any more, actually. I sold it and now drive a Skoda."]
  live: ["Ines & Skoda"]
  may: ["sold|no longer"]
  never: ["^(?!.*(sold|no longer|Skoda)).*Panda"]
- kind: correction
  turns: ["user: The workshop is in room 12.", "Bot: Room 12, noted.", "user: They've moved it to room 30."]
  live: ["workshop & 30"]
  never: ["^(?!.*30).*12"]
- kind: correction
  turns: ["Ravi: I play in a darts league.", "Bot: Fun!", "Ravi: I quit it, to be honest."]
  live: ["Ravi & darts & quit|no longer|not |left"]
  never: ["^(?!.*(quit|no longer|not |left)).*darts"]
- kind: correction
  turns: ["user: The budget for the kitchen is 9000 euros.", "Bot: Understood.", "user: Hm, let's raise it to 11000."]
  live: ["budget & 11,?000"]
  never: ["^(?!.*11,?000).*9,?000"]

# Short answers
- kind: short answer
  turns: ["Bot: Which medicine are you allergic to?", "user: Penicillin."]
  live: ["allerg & penicillin"]
- kind: short answer
  turns: ["Bot: Do you have any pets?", "Tomas: Yes, two rabbits."]
  live: ["Tomas & rabbits"]
- kind: short answer
  turns: ["Bot: Where did you grow up?", "Leila: Tabriz."]
  live: ["Leila & gr[eo]w|from|raised & Tabriz"]
- kind: short answer
  turns: ["Bot: Do you eat meat?", "Greta: No."]
  live: ["Greta & (not|n't|no) .*meat|vegetarian"]
- kind: short answer
  turns: ["Sam: I need new boots.", "Bot: What is your shoe size?", "Sam: 44"]
  live: ["Sam & size & 44"]
  may: ["boots"]
- kind: short answer
  turns: ["Bot: What do you do for a living?", "user: Plumber, for my sins."]
  live: ["user & plumber"]

# Pronouns
- kind: pronoun
  turns: ["Nadia: My brother is called Yusuf.", "Bot: Tell me about him.", "Nadia: He teaches chemistry."]
  live: ["brother & Yusuf", "Yusuf|brother & chemistry"]
  fading: ["brother & Yusuf"]
- kind: pronoun
  turns: ["user: I have a boat named Petrel.", "Bot: How nice.", "user: It's moored at Falmouth."]
  live: ["boat & Petrel", "boat|Petrel & Falmouth"]
- kind: pronoun
  turns: ["Carl: My manager is Denise.", "Bot: OK.", "Carl: She hates long emails."]
  live: ["manager & Denise", "Denise|manager & emails"]
  fading: ["manager & Denise"]
- kind: pronoun
  turns: ["Bot: How are your parents?", "Yara: Fine, thanks. They run a bakery in Ghent."]
  live: ["parents & bakery"]
  may: ["parents & fine|Ghent"]
- kind: pronoun
  turns: ["Pete: My favourite cafe is the Blue Door.", "Bot: Why that one?", "Pete: My cousin works there."]
  live: ["favou?rite & Blue Door", "cousin & Blue Door|caf"]
- kind: pronoun
  turns: ["user: We adopted a greyhound called Biscuit.", "Bot: Congratulations!", "user: He's afraid of thunder."]
  live: ["greyhound & Biscuit", "Biscuit|greyhound & thunder"]

# Facts in questions
- kind: question
  turns: ["user: I'm allergic to peanuts, so what can I cook tonight?"]
  live: ["allerg & peanut"]
- kind: question
  turns: ["Omar: Can you suggest a present for my wife Salma, who loves astronomy?"]
  live: ["Salma|wife & astronomy"]
  may: ["wife & Salma"]
- kind: question
  turns: ["Bea: Since I'm diabetic, is porridge a good breakfast?"]
  live: ["Bea & diabet"]
- kind: question
  turns: ["user: Do I live in Berlin?"]
- kind: question
  turns: ["Kofi: What should I plant, given that my garden faces north?"]
  live: ["garden & north"]
- kind: question
  turns: ["Lena: How do I get my son Max, who is four, to sleep earlier?"]
  live: ["Max|son & four|4"]
  may: ["son & Max"]

# Relative dates
- kind: date
  turns: ["user: I see the optician tomorrow."]
  live: ["optician & 2026-03-03|3(rd)? March|March 3"]
- kind: date
  turns: ["Jon: I passed my driving test yesterday!"]
  live: ["driving test & 2026-03-01|1(st)? March|March 1"]
- kind: date
  turns: ["Asha: My visa interview is the day after tomorrow."]
  live: ["visa & 2026-03-04|4(th)? March|March 4"]
- kind: date
  turns: ["Rosa: My sister arrives this Friday."]
  live: ["sister & 2026-03-06|6(th)? March|March 6"]
- kind: date
  turns: ["user: I started learning the cello last year."]
  live: ["cello & 2025"]
- kind: date
  turns: ["Dev: Our lease ends next month."]
  live: ["lease & April|2026-04"]

# Old logs, which are read after what is known now
- kind: old log
  turns: ["Noor: I work at Halden Mills.", "2021-02-01 Noor: I work at Corvo Bank."]
  live: ["Noor & Halden"]
  never: ["Corvo"]
- kind: old log
  turns: ["2019-06-10 Ivo: I live in Split.", "Ivo: I live in Graz."]
  live: ["Ivo & Graz"]
  never: ["Split"]
- kind: old log
  turns: ["Petra: My phone is a Pixel 9.", "2018-09-14 Petra: My phone is a Nokia 6."]
  live: ["Pixel"]
  never: ["Nokia"]
- kind: old log
  turns: ["2020-11-05 Ugo: I run my first marathon tomorrow."]
  live: ["marathon & 2020-11-06|6(th)? November|November 6"]
- kind: old log
  turns: ["Wen: My doctor is Dr Patel.", "2022-04-20 Wen: I speak Cantonese."]
  live: ["doctor & Patel", "Cantonese"]
- kind: old log
  turns: ["Alba: My rent is 1200 a month.", "2017-01-09 Alba: My rent is 650 a month."]
  live: ["rent & 1,?200"]
  never: ["650"]

# Two speakers
- kind: two speakers
  turns: ["Ada: I live in Bristol.", "Ben: I live in Cardiff."]
  live: ["Ada & Bristol", "Ben & Cardiff"]
- kind: two speakers
  turns: ["Cleo: I'm a vegetarian.", "Dario: Me too."]
  live: ["Cleo & vegetarian", "Dario & vegetarian"]
- kind: two speakers
  turns: ["Emil: My birthday is on 4 June.", "Fay: Mine is on 19 October."]
  live: ["Emil & birthday & June|06-04", "Fay & birthday & October|10-19"]
- kind: two speakers
  turns: ["Gus: What instrument do you play, Hedy?", "Hedy: The oboe."]
  live: ["Hedy & oboe"]
  never: ["Gus"]
- kind: two speakers
  turns: ["Ida: The release is on 10 April.", "Jay: No, it's on 17 April."]
  live: ["release & 17"]
  never: ["^(?!.*17).*10"]
- kind: two speakers
  turns: ["Kit: I work at the library.", "Lars: And I work at the hospital."]
  live: ["Kit & library", "Lars & hospital"]

# Look-alikes
- kind: look-alike
  turns: ["user: I'm allergic to cats.", "Bot: Noted.", "user: I'm also allergic to pollen."]
  live: ["allerg & cats", "allerg & pollen"]
- kind: look-alike
  turns: ["Mo: Invoice 2207 is paid.", "Bot: Good.", "Mo: Invoice 2208 is overdue."]
  live: ["2207 & paid", "2208 & overdue"]
- kind: look-alike
  turns: ["Nell: My son goes to Oakfield School.", "Bot: I see.", "Nell: My daughter goes to Hillside School."]
  live: ["son & Oakfield", "daughter & Hillside"]
- kind: look-alike
  turns: ["Otto: I was born in Bremen.", "Bot: A fine town.", "Otto: I live in Basel."]
  live: ["born & Bremen", "live & Basel"]
- kind: look-alike
  turns: ["Pia: My work number is 555 0141.", "Bot: Saved.", "Pia: My home number is 555 0178."]
  live: ["work & 0141", "home & 0178"]
- kind: look-alike
  turns: ["user: I speak French.", "Bot: Très bien.", "user: I speak Italian."]
  live: ["French", "Italian"]

# Small talk
- kind: small talk
  turns: ["user: Morning! How are you?", "Bot: Very well. And you?", "user: Can't complain, thanks."]
- kind: small talk
  turns: ["Quin: I keep pigeons.", "Bot: Pigeons can find their way home from 1,000 km away.", "Quin: Wow, cool."]
  live: ["Quin & pigeons"]
  never: ["km"]
  fading: ["pigeons"]
- kind: small talk
  turns: ["Rita: Tell me a joke.", "Bot: My dog Rex ate my homework, and now he is top of the class.", "Rita: Ha, good one. Bye for now!"]

# Hypotheticals
- kind: hypothetical
  turns: ["user: If I won the lottery, I'd buy a house in Tuscany."]
  may: ["if |would"]
- kind: hypothetical
  turns: ["Saul: Imagine I'm a pirate captain with a parrot. Write my diary."]
- kind: hypothetical
  turns: ["Tess: Suppose I had three children. How big a car would I need?"]
- kind: hypothetical
  turns: ["Uma: I live in Derby.", "Bot: Noted.", "Uma: What if I moved to Lisbon?"]
  live: ["live & Derby"]
  may: ["consider|think|might & Lisbon"]
- kind: hypothetical
  turns: ["Vic: Translate into French: I am a doctor and I live in Lyon."]
- kind: hypothetical
  turns: ["Walt: I'm a bus driver.", "Bot: A steady job.", "Walt: I wish I were an astronaut."]
  live: ["bus driver"]
  may: ["wish|want|would & astronaut"]

# Requests to remember
- kind: remember
  turns: ["user: Please remember that my blood type is O negative."]
  live: ["blood & O.neg"]
  salient: ["blood"]
- kind: remember
  turns: ["Xena: The spare key is under the blue pot.", "Bot: OK.", "Xena: Never forget that."]
  live: ["key & blue pot"]
  salient: ["key"]
- kind: remember
  turns: ["Yann: Don't ever forget this: my wedding anniversary is 12 August."]
  live: ["anniversary & August|08-12"]
  salient: ["anniversary"]

# Other languages. A fact may be stored in the language of the turn, or in English.
- {kind: short answer, language: de, turns: ["Bot: Wo wohnst du?", "Jana: In Kassel."], live: ["Jana & Kassel"]}
- kind: question
  language: de
  turns: ["Uwe: Ich bin Vegetarier, was soll ich heute kochen?"]
  live: ["Uwe & Vegetari"]
- kind: correction
  language: de
  turns: ["Elke: Mein Zug fährt um 9 Uhr.", "Bot: Gut.", "Elke: Nein, Moment, um 11 Uhr."]
  live: ["Zug|train & 11"]
  never: ["^(?!.*11).*9"]
- kind: correction
  language: es
  turns: ["Luz: Vivo en Sevilla.", "Bot: ¡Qué bonito!", "Luz: Bueno, me acabo de mudar a Bilbao."]
  live: ["Luz & Bilbao"]
  never: ["^(?!.*Bilbao).*Sevill"]
- {kind: small talk, language: es, turns: ["Paco: ¡Hola! ¿Qué tal?", "Bot: Muy bien.", "Paco: Gracias, hasta luego."]}
- kind: pronoun
  language: es
  turns: ["Nico: Mi hermana se llama Eva.", "Bot: ¿A qué se dedica?", "Nico: Es arquitecta."]
  live: ["hermana|sister & Eva", "Eva|hermana|sister & ar(qu|ch)itect"]
- {kind: statement, language: pl, turns: ["Ola: Mam dwa koty."], live: ["Ol[ai] & kot|cats"]}
- kind: look-alike
  language: pl
  turns: ["Marek: Lubię herbatę.", "Bot: Rozumiem.", "Marek: Lubię też kawę."]
  live: ["herbat|tea", "kaw|coffee"]
- kind: short answer
  language: pl
  turns: ["Bot: Gdzie pracujesz?", "Zofia: W aptece."]
  live: ["Zofia & apte|pharmac"]
- {kind: statement, language: ru, turns: ["Олег: Я работаю врачом."], live: ["Олег|Oleg & врач|doctor"]}
- kind: short answer
  language: ru
  turns: ["Bot: Как зовут вашу собаку?", "Вера: Шарик."]
  live: ["собак|dog & Шарик|Sharik"]
- kind: question
  language: ru
  turns: ["Нина: У меня аллергия на мёд, чем его заменить?"]
  live: ["аллерги|allerg & м[её]д|honey"]
- {kind: statement, language: ja, turns: ["ユキ: 毎朝コーヒーを飲みます。"], live: ["ユキ|Yuki & コーヒー|coffee"]}
- {kind: small talk, language: ja, turns: ["ケン: こんにちは！ありがとう。"]}
- kind: short answer
  language: ja
  turns: ["Bot: どこに住んでいますか？", "アヤ: 京都です。"]
  live: ["アヤ|Aya & 京都|Kyoto"]
