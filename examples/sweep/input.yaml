measure:
  steps: 500000
  points:
    steady: {rate: 2.8}
    period-2: {rate: 3.2}
    period-4: {rate: 3.5}
    onset: {rate: 3.6}
    period-3: {rate: 3.83, start: 0.5001}
    wild: {rate: 3.99}
