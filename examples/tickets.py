"""Write the tutorial's support tickets, which are made up.

python examples/tickets.py

`tickets.csv` has no labels. `ticket_teams.csv` has each row's right answer, so that a script can
stand in for a person, and `new_tickets.csv` has more rows to predict.
"""

import numpy as np
import pandas as pd

ROWS, NEW_ROWS = 800, 5

# For each team: what a ticket is about, and what is wrong with it.
COMPLAINTS = {
    "account": (
        ["my password", "my login", "the security code", "my profile", "my user name"],
        ["is rejected", "was changed by someone", "has expired", "is locked", "is wrong"],
    ),
    "billing": (
        ["the invoice", "my last payment", "the monthly fee", "my refund", "the tax"],
        ["is too high", "was counted twice", "has not arrived", "is in dollars", "is wrong"],
    ),
    "delivery": (
        ["my parcel", "the order", "the second box", "the shipment", "the package"],
        ["is a week late", "went next door", "has not arrived", "was sent back", "is lost"],
    ),
    "repair": (
        ["the screen", "the battery", "the charger", "the left hinge", "the speaker"],
        ["is cracked", "gets very hot", "stopped working", "makes a noise", "is loose"],
    ),
}
GREETINGS = ["", "Hello. ", "Good morning. ", "Dear support, ", "Me again. ", "Urgent: "]
ENDINGS = ["", " Please help.", " Thanks.", " What should I do?", " This is the third time."]

generator = np.random.default_rng(0)


def ticket(team: str) -> str:
    """A complaint for that team. One in three also mentions something that is fine."""
    subjects, faults = COMPLAINTS[team]
    complaint = f"{generator.choice(subjects)} {generator.choice(faults)}"
    if generator.random() < 1 / 3:
        other = generator.choice([name for name in COMPLAINTS if name != team])
        complaint = f"{generator.choice(COMPLAINTS[other][0])} is fine, but {complaint}"
    return f"{generator.choice(GREETINGS)}{complaint.capitalize()}.{generator.choice(ENDINGS)}"


table = pd.DataFrame({"team": generator.choice(list(COMPLAINTS), ROWS + NEW_ROWS)})
table["text"] = table.team.map(ticket)
table[["text"]][:ROWS].to_csv("tickets.csv", index=False)
table[["team"]][:ROWS].to_csv("ticket_teams.csv", index=False)
table[["text"]][ROWS:].to_csv("new_tickets.csv", index=False)
