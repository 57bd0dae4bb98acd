<?php
function total(): int
{
    return (new PDO('sqlite::memory:'))->query('SELECT 3 + 4')->fetchColumn();
}
