# askwell run examples/digits.yaml
name: digits, until one leads
datasets: [digits]
learner: logistic
strategies: [random, margin, entropy]
budget: 40
repeats: auto
max_repeats: 40
