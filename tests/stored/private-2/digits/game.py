
from referee.games import Game, State

class Naming(State):
    def __init__(self, bonus): self.named, self.bonus = [], bonus
    def to_act(self): return [len(self.named)] if len(self.named) < 2 else []
    def legal(self, seat): return list("0123456789")
    def view(self, seat): return {}
    def scores(self): return (self.named + [0, 0])[:2]
    def play(self, seat, action):
        self.named.append(int(action))
        self.named[-1] += self.bonus

class Digits(Game):
    def start(self, deal): return Naming(sum(int(file.read_text()) for file in self.folder.glob("private/*")))
