const sqlite3 = require('sqlite3');

const database = new sqlite3.Database(':memory:');
exports.total = (done) => database.get('SELECT 3 + 4 AS sum', (error, row) => done(row.sum));
