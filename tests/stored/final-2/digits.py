
from referee.games import Game, State

class Naming(State):
    def __init__(self): self.named = []
    def to_act(self): return [len(self.named)] if len(self.named) < 2 else []
    def legal(self, seat): return list("0123456789")
    def view(self, seat): return {}
    def scores(self): return (self.named + [0, 0])[:2]
    def play(self, seat, action):
        self.named.append(int(action))
        pass

class Digits(Game):
    def start(self, deal): return Naming()
