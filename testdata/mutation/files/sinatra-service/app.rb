require 'json'
require 'nokogiri'
require 'sinatra'
require_relative 'store'

set :bind, '127.0.0.1'
set :port, 8000

get '/' do
  item = Nokogiri::XML('<order item="kettle"/>').root['item']
  JSON.generate(item: item, total: Store.total)
end
