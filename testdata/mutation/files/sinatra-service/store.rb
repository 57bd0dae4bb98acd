require 'sqlite3'

module Store
  def self.total
    SQLite3::Database.new(':memory:').get_first_value('SELECT 3 + 4')
  end
end
