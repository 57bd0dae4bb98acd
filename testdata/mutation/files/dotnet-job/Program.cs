using System.Globalization;
using System.Text.Json;

var total = 1234.5.ToString("N2", new CultureInfo("de-DE"));
Console.WriteLine(JsonSerializer.Serialize(new { total }));
