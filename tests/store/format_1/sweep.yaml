name: first
repeats: 2
tolerance: [1e-6, default]
solvers: [{name: osqp, label: peer, options: {rho: 0.2}}]
datasets:
  - {builtin: moons, samples: 12, kernels: [{name: poly, degree: 2}], class_weight: balanced}
  - {builtin: overlapping, samples: 40, kernels: [linear], C: .inf}
