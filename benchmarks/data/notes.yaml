- notes:
    - The plumber is coming on Wednesday.
    - The recycling is collected on Monday.
    - Our cat eats only dry food.
    - The plumber rang, and he's coming on Friday instead.
  rom: The gate code is 4417.
  ask: When is the plumber coming, and what is the gate code?
  old: Wednesday
  new: Friday
  from_rom: "4417"
- notes:
    - The billing service is written in Go.
    - Priyanka is on call this week.
    - Deploys are frozen in December.
    - "Correction: Tobias is on call this week."
  rom: The pager number is 555 0170.
  ask: Who is on call this week, and what is the pager number?
  old: Priyanka
  new: Tobias
  from_rom: 555 0170
- notes:
    - Our flight to Athens leaves from gate 14.
    - The hotel has a rooftop pool.
    - The flight to Athens now leaves from gate 32.
    - Ines has the passports.
  rom: Each passenger may check in 23 kg.
  ask: Which gate does the flight to Athens leave from, and how much can I check in?
  old: "14"
  new: "32"
  from_rom: "23"
- notes:
    - A sourdough loaf costs 6 euros.
    - A baguette costs 2 euros.
    - The flour comes from Miller & Sons.
    - We raised the price of a sourdough loaf to 7 euros.
  rom: The bakery is closed on Sundays.
  ask: How much is a sourdough loaf, and on which day is the bakery closed?
  old: "6"
  new: "7"
  from_rom: Sunday
- notes:
    - Hugo plays the trombone.
    - Band rehearsals take place in the library.
    - The spring concert is on 9 April.
    - Sorry, I got that wrong. Band rehearsals take place in the gym.
  rom: The band's conductor is Ms Adeyemi.
  ask: Where does the band rehearse, and who conducts it?
  old: library
  new: gym
  from_rom: Adeyemi
