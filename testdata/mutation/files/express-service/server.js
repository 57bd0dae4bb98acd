const express = require('express');
const { total } = require('./store');

const app = express();
app.get('/', (request, response) => total((sum) => response.json({ sum })));
app.listen(8000, '127.0.0.1');
