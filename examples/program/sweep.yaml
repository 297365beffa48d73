# A program of one's own beside two built-in solvers: svmbench run examples/program/sweep.yaml
name: program
datasets: [{builtin: moons, samples: 100}]
kernels: [{name: rbf, gamma: 2}]
repeats: 3
trace: true
solvers:
  - cvxopt
  - libsvm
  - label: mine
    command: [./coordinate_pairs.py, "{train}", "{answer}", "{C}", "{gamma}", "{tolerance}"]
    answer: alpha
    formulations: c_svc
    kernels: rbf
