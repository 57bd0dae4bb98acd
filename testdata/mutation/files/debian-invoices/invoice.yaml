customer: Fern & Sons
lines:
  - { item: Kettle, count: 2, price: 24.5 }
  - { item: Teapot, count: 1, price: 18.0 }
