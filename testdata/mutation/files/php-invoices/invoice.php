<?php
require_once 'Twig/autoload.php';
require __DIR__ . '/store.php';

$order = simplexml_load_string('<order item="kettle"/>');
$twig = new Twig\Environment(new Twig\Loader\ArrayLoader(['line' => "{{ item }}: {{ total }}\n"]));
echo $twig->render('line', ['item' => mb_strtoupper($order['item']), 'total' => gmp_strval(gmp_pow(total(), 30))]);
