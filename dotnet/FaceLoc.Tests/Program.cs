// Runs each test, and exits with the number that failed: FaceLoc.Tests REPOSITORY
// It uses no test framework, so that it builds without any package.
using System.Reflection;
using FaceLoc.Tests;

using var tests = new RecognitionTests(args.FirstOrDefault("."));
var failed = 0;
foreach (var test in typeof(RecognitionTests).GetMethods(BindingFlags.Instance | BindingFlags.Public | BindingFlags.DeclaredOnly))
{
    if (test.Name == nameof(IDisposable.Dispose)) continue;
    try
    {
        test.Invoke(tests, null);
        Console.WriteLine($"{test.Name}: passed");
    }
    catch (TargetInvocationException error)
    {
        Console.WriteLine($"{test.Name}: {error.InnerException}");
        failed++;
    }
}
return failed;
